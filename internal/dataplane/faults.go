package dataplane

import "errors"

// SplitFaults takes the error of an Apply apart: the InterfaceErrors by link, and all the rest.
func SplitFaults(err error) (faults map[string]error, rest error) {
	faults = map[string]error{}
	return faults, gatherFaults(err, faults)
}

func gatherFaults(err error, faults map[string]error) (rest error) {
	var fault InterfaceError
	if !errors.As(err, &fault) {
		return err
	}
	switch err := err.(type) { //nolint:errorlint // this is the walk that errors.As makes, which stops at the first
	case interface{ Unwrap() []error }:
		for _, joined := range err.Unwrap() {
			rest = errors.Join(rest, gatherFaults(joined, faults))
		}
	case InterfaceError, *InterfaceError:
		faults[fault.Link] = errors.Join(faults[fault.Link], fault.Err)
	case interface{ Unwrap() error }:
		return gatherFaults(err.Unwrap(), faults)
	}
	return rest
}
