base: yolov5s-bd
purpose: AC-YOLO on its article's YOLOv5s, with one downsampling fewer and Soft-NMS, for tightly packed objects.
cost: Trains from scratch, and needs a GPU.
parameters_m: 5.99
gflops: 35.1
replace:
  7: [-1, 1, MDSCM, []]  # in place of the last downsampling, so the levels are at strides 4, 8 and 16
  12: [[-1, 4], 1, Concat, []]
  16: [[-1, 2], 1, Concat, []]
after:
  4: [[GCA, []]]
  6: [[GCA, []]]
before_head: []
box_loss: ciou
suppression: {name: soft-nms, sigma: 0.5}
