base: yolo11n-saa-p2
purpose: The default at twice the width, for thousands of labelled photos.
cost: Trains from scratch, and needs a GPU.
parameters_m: 10.35
gflops: 37.4
expert: true
starts_from: null
width: 0.5
