purpose: The default. Made for small and partly hidden objects.
cost: Useful after minutes on a CPU.
parameters_m: 2.87
gflops: 12.9
starts_from: yolo11n-saa-p2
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
  - [-1, 2, C2PSA_SAA, [1024]]  # 10: stride 32
  - [-1, 1, Upsample, []]
  - [[-1, 6], 1, Concat, []]
  - [-1, 2, C3k2, [512, false]]  # 13
  - [-1, 1, Upsample, []]
  - [[-1, 4], 1, Concat, []]
  - [-1, 2, C3k2, [256, false]]  # 16
  - [-1, 1, Upsample, []]
  - [[-1, 2], 1, Concat, []]
  - [-1, 2, C3k2, [256, false]]  # 19: P2
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 16], 1, Concat, []]
  - [-1, 2, C3k2, [256, false]]  # 22: P3
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 13], 1, Concat, []]
  - [-1, 2, C3k2, [512, false]]  # 25: P4
  - [-1, 1, Conv, [512, 3, 2]]
  - [[-1, 10], 1, Concat, []]
  - [-1, 2, C3k2, [1024, true]]  # 28: P5
  - [[19, 22, 25, 28], 1, CellHead, []]
