purpose: BD-YOLO on its article's YOLOv5s, with routing attention, DyHead and Focal-EIoU, for cluttered ground.
cost: Trains from scratch, and needs a GPU.
parameters_m: 8.21
gflops: 29.0
expert: true
depth: 0.33
width: 0.5
backbone_layers: 10
layers:
  - [-1, 1, Conv, [64, 6, 2, 2]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 3, C3, [128]]  # 2: stride 4
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 6, C3, [256]]  # 4: stride 8
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 9, C3, [512]]  # 6: stride 16
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 3, C3, [1024]]
  - [-1, 1, SPPF, [1024, 5]]  # 9: stride 32
  - [-1, 1, Conv, [512, 1, 1]]
  - [-1, 1, Upsample, []]  # 11
  - [[-1, 6], 1, Concat, []]
  - [-1, 3, C3, [512, false]]
  - [-1, 1, Conv, [256, 1, 1]]  # 14
  - [-1, 1, Upsample, []]
  - [[-1, 4], 1, Concat, []]
  - [-1, 3, C3, [256, false]]  # 17: P3
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 14], 1, Concat, []]
  - [-1, 3, C3, [512, false]]  # 20: P4
  - [-1, 1, Conv, [512, 3, 2]]
  - [[-1, 10], 1, Concat, []]
  - [-1, 3, C3, [1024, false]]  # 23: P5
  - [[17, 20, 23], 1, AnchorHead, []]
after:
  11: [[RoutingAttention, []]]
before_head: [[DyHead, [256, 4]]]
criterion: anchored
box_loss: {name: focal-eiou, gamma: 0.5}
