/* Which of the driver's devices an fd is. Like the decoder, it takes no lock and keeps errno. */
#pragma once

enum ioctl_device {
    IOCTL_DEVICE_OTHER,
    IOCTL_DEVICE_RM,
    IOCTL_DEVICE_UVM,
};

/* Decides by the last part of the fd's name in /proc/self/fd. The answer is remembered. */
enum ioctl_device ioctl_device_of(int fd);

/* Call this when the fd's number may come to mean another file. */
void ioctl_device_forget(int fd);
void ioctl_device_forget_all(void);
