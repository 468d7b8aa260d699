purpose: YOLOv3-AKT on its article's YOLOv3, with stretched anchors and a hard-sample loss, for objects of many sizes.
cost: Trains from scratch, and needs a GPU. By far the largest.
parameters_m: 61.58
gflops: 154.7
expert: true
backbone_layers: 11
layers:
  - [-1, 1, Conv, [32, 3, 1]]
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Bottleneck, [64]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 2, Bottleneck, [128]]
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 8, Bottleneck, [256]]  # 6: stride 8
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 8, Bottleneck, [512]]  # 8: stride 16
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 4, Bottleneck, [1024]]  # 10: stride 32
  - [-1, 2, Bottleneck, [1024, false]]
  - [-1, 1, Conv, [512, 1, 1]]
  - [-1, 1, Conv, [1024, 3, 1]]  # 13: P5
  - [-2, 1, Conv, [256, 1, 1]]
  - [-1, 1, Upsample, []]
  - [[-1, 8], 1, Concat, []]
  - [-1, 2, Bottleneck, [512, false]]
  - [-1, 1, Conv, [256, 1, 1]]
  - [-1, 1, Conv, [512, 3, 1]]  # 19: P4
  - [-2, 1, Conv, [128, 1, 1]]
  - [-1, 1, Upsample, []]
  - [[-1, 6], 1, Concat, []]
  - [-1, 3, Bottleneck, [256, false]]
  - [-1, 1, CoordinateAttention, []]  # 24: P3
  - [[24, 19, 13], 1, AnchorHead, []]
criterion: {name: anchored, anchors: k-means-t, objectness_loss: hard-sample}
