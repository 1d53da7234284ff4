add_library(ckscope_ioctl STATIC decode.c device.c gpu_view.c rm.c uvm.c)
target_link_libraries(ckscope_ioctl PUBLIC ckscope_common)
