base: yolo11n
purpose: The stock network with SAA after its backbone. For objects of 20 to 30 px.
cost: Useful after minutes on a CPU. Detection takes about 60% as long as the default.
parameters_m: 2.69
gflops: 6.4
after:
  10: [[Residual, [SAA]]]
