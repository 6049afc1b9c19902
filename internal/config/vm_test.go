package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/internal/config"
)

func TestVMSettings(t *testing.T) {
	got, err := config.Parse("/etc/c.yaml", []byte(`machine:
  driver: microvm
  vm: {memory_mib: 512, cpus: 3, kernel: boot/vmlinuz-6, accelerator: kvm, kvm_timeout: 1s, boot_timeout: 2s, stop_timeout: 3s}`))
	want := config.VM{
		MemoryBytes: 512 << 20, CPUs: 3, Kernel: "/etc/boot/vmlinuz-6", Accelerator: "kvm",
		KVMTimeout: time.Second, BootTimeout: 2 * time.Second, StopTimeout: 3 * time.Second,
	}
	if err != nil || got.Machine.VM != want || len(got.Warnings) > 0 {
		t.Fatalf("got %+v, %v", got, err)
	}
	if got, err := config.Parse("c.yaml", []byte("machine: {vm: {cpus: 1}}")); err != nil || len(got.Warnings) != 1 {
		t.Errorf("settings with no effect gave %+v, %v", got, err)
	}
	for setting, want := range map[string]string{
		"memory_mib: 2":    "memory_mib: want at least 384",
		"cpus: 0":          "cpus: want a number from 1 to 255",
		"cpus: 256":        "cpus: want a number from 1 to 255",
		"kernel: ''":       "kernel: want a path",
		"accelerator: tcg": "accelerator: want kvm or emulation",
		"boot_timeout: 60": "boot_timeout: want a duration",
	} {
		_, err := config.Parse("c.yaml", []byte("machine: {driver: microvm, vm: {"+setting+"}}"))
		if err == nil || !strings.Contains(err.Error(), "c.yaml:1: machine.vm."+want) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}
