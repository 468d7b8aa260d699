base: yolo11n-saa-p2
purpose: The default with MFDA-YOLO's aligned fusion and looser assignment, which aim at very small objects.
cost: Useful after minutes on a CPU. Detection takes about 1.7 times as long as the default.
parameters_m: 3.3
gflops: 14.0
replace:
  12: [[-1, 6], 1, AlignedConcat, [32]]
  15: [[-1, 4], 1, AlignedConcat, [16]]
  18: [[-1, 2], 1, AlignedConcat, [8]]
  21: [[-1, 16], 1, WeightedConcat, []]
  24: [[-1, 13], 1, WeightedConcat, []]
  27: [[-1, 10], 1, WeightedConcat, []]
after:
  6: [[WindowAttention, []]]
  8: [[WindowAttention, []]]
criterion: {name: task-aligned, assignment: small-object, class_gain: 0.5, box_gain: 0.05, class_weighting: 0.5}
