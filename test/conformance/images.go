package main

import (
	"os/exec"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"sixlane.dev/sixlane/internal/image"
	"sixlane.dev/sixlane/internal/lab/toolbox"
)

// programs finds what hack/setup.sh installed and suites/build.sh built.
type programs struct {
	toolbox.Toolbox
}

func (p programs) built(name string) string {
	return filepath.Join(string(p.Toolbox), "conformance", name)
}

// recipe stands in for the Dockerfile of an image that the tests ask for by name.
type recipe struct {
	name            string
	entrypoint, cmd []string
	files           func(programs) ([]image.File, error)
}

const e2eImages = "registry.k8s.io/e2e-test-images/"

var (
	agnhostImage  = recipe{e2eImages + "agnhost:2.56", []string{"/agnhost"}, []string{"pause"}, agnhostFiles}
	dnsutilsImage = recipe{e2eImages + "jessie-dnsutils:1.7", nil, []string{"bash"}, dnsutilsFiles}
	nginxImage    = recipe{e2eImages + "nginx:1.14-4", nil, []string{"nginx", "-g", "daemon off;"}, nginxFiles}
	pauseImage    = recipe{"registry.k8s.io/pause:3.10.1", []string{"/pause"}, nil, builtFiles("pause")}
	cyclonusImage = recipe{"docker.io/mfenwick100/cyclonus-worker:latest", []string{"/worker"}, nil, builtFiles("worker", "agnhost")}
)

func (r recipe) build(p programs) (image.Image, error) {
	files, err := r.files(p)
	if err != nil {
		return image.Image{}, err
	}
	// Every probe starts an agnhost, and these spare it threads and garbage collections that it has no use for.
	environment := []string{"PATH=/bin", "GOMAXPROCS=1", "GOGC=400"}
	return image.Build(r.name, v1.Config{Entrypoint: r.entrypoint, Cmd: r.cmd, Env: environment}, files)
}

// builtFiles puts some of what suites/build.sh made at an image's root.
func builtFiles(names ...string) func(programs) ([]image.File, error) {
	return func(p programs) (files []image.File, _ error) {
		for _, name := range names {
			files = append(files, image.File{Path: "/" + name, Source: p.built(name)})
		}
		return files, nil
	}
}

func agnhostFiles(p programs) ([]image.File, error) {
	own, err := builtFiles("agnhost", "localhost.crt", "localhost.key")(p)
	if err != nil {
		return nil, err
	}
	coreDNS, err := image.Program("/coredns", p.Program("coredns"))
	if err != nil {
		return nil, err
	}
	system, err := systemFiles(p, "curl", "dig", "getent", "ip", "nc.openbsd", "ss")
	return slices.Concat(own, coreDNS, []image.File{{Path: "/bin/nc", Link: "nc.openbsd"}, {Path: "/uploads"}}, system), err
}

func dnsutilsFiles(p programs) ([]image.File, error) { return systemFiles(p, "dig", "getent") }

func nginxFiles(p programs) ([]image.File, error) {
	nginx, err := image.Program("/bin/nginx", p.Program("nginx"))
	if err != nil {
		return nil, err
	}
	system, err := systemFiles(p)
	return slices.Concat(nginx, system, []image.File{
		{Path: "/etc/nginx/nginx.conf", Text: "events {}\nhttp { server { listen 80; listen [::]:80; } }\n"},
		{Path: "/usr/share/nginx/html/index.html", Text: "Welcome to nginx!\n"},
		{Path: "/run"}, {Path: "/var/lib/nginx"}, {Path: "/var/log/nginx"},
	}), err
}

// systemFiles stands in for a base image: bash and the named programs of this machine, and busybox for the rest.
func systemFiles(p programs, names ...string) ([]image.File, error) {
	files := []image.File{
		// Debian's busybox has a shell that prefers its own applets, such as nc, to what is on PATH.
		{Path: "/bin/sh", Link: "bash"},
		{Path: "/etc/passwd", Text: "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"},
		{Path: "/etc/group", Text: "root:x:0:\nnogroup:x:65534:\n"},
		{Path: "/etc/nsswitch.conf", Text: "hosts: files dns\n"},
		{Path: "/tmp"},
	}
	for _, name := range append([]string{"bash"}, names...) {
		source, err := exec.LookPath(name)
		if err != nil {
			return nil, err
		}
		program, err := image.Program("/bin/"+name, source)
		if err != nil {
			return nil, err
		}
		files = append(files, program...)
	}
	busybox, err := image.Busybox(p.Program("busybox"))
	return append(files, busybox...), err
}
