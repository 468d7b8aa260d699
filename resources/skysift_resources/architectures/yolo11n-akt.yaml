base: yolo11n-saa-p2
purpose: The default with YOLOv3-AKT's coordinate attention and a loss that dwells on hard cases.
cost: Useful after minutes on a CPU. About as fast as the default.
parameters_m: 2.88
gflops: 12.9
after:
  19: [[FadeIn, [CoordinateAttention]]]
criterion: {name: task-aligned, class_loss: hard-sample}
