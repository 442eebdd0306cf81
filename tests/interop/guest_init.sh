#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first program. It lays a writable layer over the host's files, and runs /command there.
set -e
/bin/busybox --install -s /bin
for module in /modules/*; do insmod "$module"; done
mkdir /host /layer /new
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
mount -t tmpfs layer /layer
mkdir /layer/files /layer/work
mount -t overlay -o lowerdir=/host,upperdir=/layer/files,workdir=/layer/work root /new
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t cgroup2 cgroup /new/sys/fs/cgroup
mount -t devtmpfs dev /new/dev
mkdir /new/dev/shm /new/dev/pts
ln -s /proc/self/fd /new/dev/fd
for folder in dev/shm run tmp var/lib; do mount -t tmpfs "$folder" "/new/$folder"; done
ip link set lo up
cp /command /bin/busybox /new/run
exec switch_root /new /bin/bash -c '/bin/sh /run/command; echo "guest status $?"; /run/busybox poweroff -f'
