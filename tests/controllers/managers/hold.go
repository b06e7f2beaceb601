package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	infrav1 "sigs.k8s.io/cluster-api/test/infrastructure/docker/api/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A test puts this on its namespace to keep machines from booting: "all" of them, the "workers",
// or the "third" of a control plane.
const heldAnnotation = "test/held"

func isHeld(ctx context.Context, reader client.Reader, machine client.Object) (bool, error) {
	var namespace corev1.Namespace
	err := reader.Get(ctx, client.ObjectKey{Name: machine.GetNamespace()}, &namespace)
	_, isControlPlane := machine.GetLabels()[clusterv1.MachineControlPlaneLabel]
	held := namespace.Annotations[heldAnnotation]
	if held == "third" {
		var machines clusterv1.MachineList
		err = reader.List(ctx, &machines, client.InNamespace(namespace.Name), client.HasLabels{clusterv1.MachineControlPlaneLabel})
		return len(machines.Items) >= 3, err
	}
	return held == "all" || (held == "workers" && !isControlPlane), err
}

// holding reads a DevMachine of a held namespace as one whose boot always takes a second longer.
type holding struct{ client.Client }

func (c holding) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := c.Client.Get(ctx, key, object, options...); err != nil {
		return err
	}
	machine, ok := object.(*infrav1.DevMachine)
	if !ok || machine.Spec.Backend.InMemory == nil || ptr.Deref(machine.Status.Initialization.Provisioned, false) {
		return nil
	}

	held, err := isHeld(ctx, c.Client, machine)
	if held {
		boot := metav1.Duration{Duration: time.Since(machine.CreationTimestamp.Time) + time.Second}
		machine.Spec.Backend.InMemory.VM = &infrav1.InMemoryVMSpec{
			Provisioning: infrav1.CommonProvisioningSettings{StartupDuration: boot},
		}
	}
	return err
}
