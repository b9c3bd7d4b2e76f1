package speaker

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/osrg/gobgp/v4/api"

	"sixlane.dev/sixlane/internal/bgp"
)

// importTargets names GoBGP's set of them.
const importTargets = "import targets"

var ourOwn = &api.Conditions{RouteType: api.Conditions_ROUTE_TYPE_LOCAL}

// exportOnlyOurOwn also takes back the LOCAL_PREF by which our routes win within GoBGP: see unbeatable.
func (e *engine) exportOnlyOurOwn(ctx context.Context) error {
	return e.filter(ctx, api.PolicyDirection_POLICY_DIRECTION_EXPORT, api.RouteAction_ROUTE_ACTION_REJECT, &api.Statement{
		Conditions: ourOwn,
		Actions:    &api.Actions{RouteAction: api.RouteAction_ROUTE_ACTION_ACCEPT, LocalPref: &api.LocalPrefAction{Value: defaultLocalPref}},
	})
}

// importByTarget leaves the VPN routes that no network wants in the Adj-RIB-In, where they cost least.
func (e *engine) importByTarget(ctx context.Context) error {
	if err := e.defineTargets(ctx, nil); err != nil {
		return err
	}
	unwanted := &api.Conditions{ExtCommunitySet: &api.MatchSet{Name: importTargets, Type: api.MatchSet_TYPE_INVERT}}
	for _, family := range vpnFamilies {
		unwanted.AfiSafiIn = append(unwanted.AfiSafiIn, describeFamily(family))
	}
	return e.filter(ctx, api.PolicyDirection_POLICY_DIRECTION_IMPORT, api.RouteAction_ROUTE_ACTION_ACCEPT,
		&api.Statement{Conditions: ourOwn, Actions: &api.Actions{RouteAction: api.RouteAction_ROUTE_ACTION_ACCEPT}},
		&api.Statement{Conditions: unwanted, Actions: &api.Actions{RouteAction: api.RouteAction_ROUTE_ACTION_REJECT}})
}

func (e *engine) filter(ctx context.Context, direction api.PolicyDirection, otherwise api.RouteAction, statements ...*api.Statement) error {
	policy := &api.Policy{Name: direction.String(), Statements: statements}
	if err := e.server.AddPolicy(ctx, &api.AddPolicyRequest{Policy: policy}); err != nil {
		return err
	}
	return e.server.SetPolicyAssignment(ctx, &api.SetPolicyAssignmentRequest{Assignment: &api.PolicyAssignment{
		Name: "global", Direction: direction, Policies: []*api.Policy{policy}, DefaultAction: otherwise,
	}})
}

// setTargets has GoBGP judge again the routes that it holds. The peers notice nothing.
func (e *engine) setTargets(targets []bgp.Assigned) error {
	if e.targetsSettled && slices.Equal(e.targets, targets) {
		return nil
	}
	ctx := context.Background()
	err := e.defineTargets(ctx, targets)
	if err == nil {
		err = e.server.ResetPeer(ctx, &api.ResetPeerRequest{Address: "all", Soft: true, Direction: api.ResetPeerRequest_DIRECTION_IN})
	}
	if e.targets, e.targetsSettled = slices.Clone(targets), err == nil; err != nil {
		return fmt.Errorf("changing the import targets: %w", err)
	}
	return nil
}

func (e *engine) defineTargets(ctx context.Context, targets []bgp.Assigned) error {
	set := &api.DefinedSet{DefinedType: api.DefinedType_DEFINED_TYPE_EXT_COMMUNITY, Name: importTargets}
	for _, target := range targets {
		set.List = append(set.List, "rt:^"+regexp.QuoteMeta(encodeTarget(target).String())+"$")
	}
	return e.server.AddDefinedSet(ctx, &api.AddDefinedSetRequest{DefinedSet: set, Replace: true})
}
