#!/bin/busybox sh
# The guest's first process. If it fails the kernel panics, and the console says why.
set -e
/bin/busybox mkdir -p /dev /proc /sys /tmp /run /var/run
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t bpf bpf /sys/fs/bpf
for module in $(find /modules -type f | sort); do
	insmod "$module"
done
ip link set lo up

# The second serial port carries scripts in, and their output and exit status out.
exec <>/dev/ttyS1 >&0 2>&0
stty raw -echo 115200
export PATH=/programs:/bin
{
	# busybox prefers its own applets to PATH, but not to an alias.
	for program in $(ls /programs); do
		echo "alias $program=/programs/$program"
	done
	printf '%s\n' 'report() { printf "\036%d\n" $?; }' report
	dd bs=4096 # cat would splice, which keeps the pipe locked while it waits for more
} | sh
