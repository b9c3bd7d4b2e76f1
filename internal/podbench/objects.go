package podbench

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/internal/podbench/report"
)

const (
	appName       = "sixlane-bench"
	containerName = "peer"
	port          = 5201
	// nobody is the user of distroless images.
	nobody = 65532
	// afterlife is for how long a Job that has ended stays, so that the cause can still be read.
	afterlife = 10 * time.Second

	nameLabel      = "app.kubernetes.io/name"
	instanceLabel  = "app.kubernetes.io/instance"
	componentLabel = "app.kubernetes.io/component"
)

func (b *bench) meta(e *end) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: b.Namespace, Name: b.id + "-" + e.role, Labels: b.labels(e)}
}

func (b *bench) labels(e *end) map[string]string {
	return map[string]string{nameLabel: appName, instanceLabel: b.id, componentLabel: e.role}
}

// job wraps a pod, because only a Job is deleted by the cluster itself once it has ended or run out of time.
func (b *bench) job(e *end) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: b.meta(e), Spec: batchv1.JobSpec{
		BackoffLimit:            ptr.To[int32](0),
		ActiveDeadlineSeconds:   ptr.To(int64(b.lifetime().Seconds())),
		TTLSecondsAfterFinished: ptr.To(int32(afterlife.Seconds())),
		Template:                corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: b.labels(e)}, Spec: b.podSpec(e)},
	}}
}

// podSpec meets the restricted Pod Security level.
func (b *bench) podSpec(e *end) corev1.PodSpec {
	spec := corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		AutomountServiceAccountToken:  ptr.To(false),
		EnableServiceLinks:            ptr.To(false),
		TerminationGracePeriodSeconds: ptr.To[int64](1),
		// Unlike nodeName this goes through the scheduler, which says why a pod does not fit.
		Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{e.node}},
			}}},
		}}},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: ptr.To(true), RunAsUser: ptr.To[int64](nobody), RunAsGroup: ptr.To[int64](nobody),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: containerName, Image: b.Image,
			Command: []string{"sixlaned", "bench-peer", "--patience", (b.Timeout + time.Minute).String()},
			// The runtime closes the input when this command goes, however it goes, and that ends the pod.
			Stdin: true, StdinOnce: true,
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			// A limit on CPU would be what is measured.
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
			}},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: ptr.To(false), ReadOnlyRootFilesystem: ptr.To(true),
				Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}
	for _, key := range b.Tolerate {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	for _, name := range b.PullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return spec
}

func (o Options) needsService() bool {
	return slices.ContainsFunc(report.Cases(o.Tests, o.Paths, o.Families), func(c report.Case) bool { return c.Path == report.ToService })
}

// serviceOf belongs to the server's Job, and so goes with it.
func (b *bench) serviceOf(server *end) *corev1.Service {
	service := &corev1.Service{ObjectMeta: b.meta(server), Spec: corev1.ServiceSpec{
		Selector:       b.labels(server),
		IPFamilyPolicy: ptr.To(corev1.IPFamilyPolicyPreferDualStack),
		Ports:          []corev1.ServicePort{{Name: "tcp", Protocol: corev1.ProtocolTCP, Port: port}, {Name: "udp", Protocol: corev1.ProtocolUDP, Port: port}},
	}}
	service.OwnerReferences = []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: server.job.Name, UID: server.job.UID}}
	return service
}
