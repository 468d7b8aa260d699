purpose: MFDA-YOLO on its article's YOLOv8s, with aligned fusion and one shared head, for very small objects.
cost: Trains from scratch, and needs a GPU.
parameters_m: 11.78
gflops: 43.1
expert: true
depth: 0.33
width: 0.5
backbone_layers: 10
layers:
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 3, C2f, [128, true]]  # 2: stride 4
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 6, C2f, [256, true]]  # 4: stride 8
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 6, C2f, [512, true]]  # 6: stride 16
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 3, C2f, [1024, true]]
  - [-1, 1, SPPF, [1024, 5]]  # 9: stride 32
  - [-1, 1, Conv, [512, 1, 1]]
  - [-1, 1, Upsample, []]
  - [[-1, 6], 1, AlignedSum, []]  # 12
  - [-1, 1, Conv, [256, 1, 1]]
  - [-1, 1, Upsample, []]
  - [[-1, 4], 1, AlignedSum, []]  # 15
  - [-1, 1, Conv, [128, 1, 1]]
  - [-1, 1, Upsample, []]
  - [[-1, 2], 1, AlignedSum, []]  # 18: P2
  - [-1, 1, Conv, [128, 3, 2]]
  - [[-1, 15], 1, WeightedConcat, []]
  - [-1, 3, C2f, [256]]  # 21: P3
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 12], 1, WeightedConcat, []]
  - [-1, 3, C2f, [512]]  # 24: P4
  - [-1, 1, Conv, [512, 3, 2]]
  - [[-1, 9], 1, WeightedConcat, []]
  - [-1, 3, C2f, [1024]]  # 27: P5
  - [[18, 21, 24, 27], 1, SharedHead, [64]]
after:
  6: [[WindowAttention, []]]
  8: [[WindowAttention, []]]
criterion: {name: task-aligned, assignment: small-object, class_gain: 0.5, box_gain: 0.05, class_weighting: 0.5}
