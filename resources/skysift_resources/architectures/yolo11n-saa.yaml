base: yolo11n
purpose: The stock network with SAA after its backbone. For objects of 20 to 30 px.
cost: Half the arithmetic of the default.
parameters_m: 2.69
gflops: 6.4
after:
  10: [[Residual, [SAA]]]
