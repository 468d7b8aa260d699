base: yolo11n-saa-p2
purpose: The default with AC-YOLO's wider view and Soft-NMS, which aim at tightly packed objects.
cost: Useful after minutes on a CPU. About as fast as the default.
parameters_m: 2.97
gflops: 13.1
after:
  4: [[FadeIn, [GCA]]]
  6: [[FadeIn, [GCA]], [FadeIn, [MDSCM]]]
suppression: {name: soft-nms, sigma: 0.5}
