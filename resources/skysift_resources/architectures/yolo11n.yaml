purpose: The stock network. Fastest, and enough for objects over 50 px.
cost: Useful after minutes on a CPU. Detection takes about 60% as long as the default.
parameters_m: 2.59
gflops: 6.4
starts_from: yolo11n
depth: 0.5
width: 0.25
backbone_layers: 11
layers:
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 2, C3k2, [256, false, 0.25]]  # 2: stride 4
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 2, C3k2, [512, false, 0.25]]  # 4: stride 8
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 2, C3k2, [512, true]]  # 6: stride 16
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 2, C3k2, [1024, true]]
  - [-1, 1, SPPF, [1024, 5]]
  - [-1, 2, C2PSA, [1024]]  # 10: stride 32
  - [-1, 1, Upsample, []]
  - [[-1, 6], 1, Concat, []]
  - [-1, 2, C3k2, [512, false]]  # 13
  - [-1, 1, Upsample, []]
  - [[-1, 4], 1, Concat, []]
  - [-1, 2, C3k2, [256, false]]  # 16: P3
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 13], 1, Concat, []]
  - [-1, 2, C3k2, [512, false]]  # 19: P4
  - [-1, 1, Conv, [512, 3, 2]]
  - [[-1, 10], 1, Concat, []]
  - [-1, 2, C3k2, [1024, true]]  # 22: P5
  - [[16, 19, 22], 1, CellHead, []]
