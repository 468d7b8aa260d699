base: yolo11n
purpose: The default without its finest level. For objects of 20 px and more.
cost: Useful after minutes on a CPU. Detection takes about 60% as long as the default.
parameters_m: 2.7
gflops: 6.5
replace:
  10: [-1, 2, C2PSA_SAA, [1024]]
