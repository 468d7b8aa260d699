base: yolo11n-saa-p2
purpose: The default with BD-YOLO's routing attention, DyHead and Focal-EIoU, which aim at cluttered ground.
cost: Useful after minutes on a CPU. Detection takes about 1.7 times as long as the default.
parameters_m: 3.25
gflops: 15.0
after:
  11: [[RoutingAttention, []]]
before_head: [[ResidualDyHead, [128, 4]]]
box_loss: {name: focal-eiou, gamma: 0.5}
