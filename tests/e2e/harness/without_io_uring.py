"""Runs its arguments with io_uring blocked, as a container's default seccomp profile does."""

import errno
import os
import sys

import seccomp

if __name__ == "__main__":
    profile = seccomp.SyscallFilter(seccomp.ALLOW)
    for call in ("io_uring_setup", "io_uring_enter", "io_uring_register"):
        profile.add_rule(seccomp.ERRNO(errno.EPERM), call)
    profile.load()
    os.execv(sys.argv[1], sys.argv[1:])
