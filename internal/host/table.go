package host

import (
	"errors"
	"reflect"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/userdata"
	"golang.org/x/sys/unix"
)

// table keeps one of our nftables tables.
type table struct {
	name string
	// written is as the kernel gave it back, which is not quite as it was sent.
	written tableContents
}

// filledChain is a chain with its rules.
type filledChain struct {
	*nftables.Chain
	rules []rule
}

// tableContents is all that decides what a table does. A table can be made dormant, and a chain made to drop.
type tableContents struct {
	table  *nftables.Table
	chains []*nftables.Chain
	rules  []*nftables.Rule
}

func (t *table) handle() *nftables.Table {
	return &nftables.Table{Family: nftables.TableFamilyINet, Name: t.name}
}

// read returns nothing for a table that has gone.
func (t *table) read(conn *nftables.Conn) (tableContents, error) {
	held, tableErr := conn.ListTableOfFamily(t.name, nftables.TableFamilyINet)
	chains, chainsErr := conn.ListChainsOfTableFamily(nftables.TableFamilyINet)
	chains = slices.DeleteFunc(chains, func(c *nftables.Chain) bool { return c.Table.Name != t.name })
	var rules []*nftables.Rule
	err := errors.Join(tableErr, chainsErr)
	for _, chain := range chains {
		its, rulesErr := conn.GetRules(t.handle(), chain)
		rules, err = append(rules, its...), errors.Join(err, rulesErr)
	}
	if !errors.Is(err, unix.ENOENT) {
		return tableContents{held, chains, rules}, err
	}
	return tableContents{}, nil
}

func (t *table) ensure(fixes *fixer, chains []filledChain, changed bool) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	if !changed {
		held, err := t.read(conn)
		if err != nil {
			return err
		}
		if reflect.DeepEqual(held, t.written) {
			return nil
		}
	}

	// One transaction, so no packet meets half a table. Open flows keep their translations, which conntrack holds.
	t.delete(conn)
	fresh := conn.AddTable(t.handle())
	for _, filled := range chains {
		chain := *filled.Chain
		chain.Table = fresh
		conn.AddChain(&chain)
		for _, rule := range filled.rules {
			conn.AddRule(&nftables.Rule{
				Table: fresh, Chain: &chain, Exprs: rule.expressions(),
				UserData: userdata.AppendString(nil, userdata.TypeComment, rule.comment),
			})
		}
	}
	if err := fixes.did(conn.Flush()); err != nil {
		return err
	}
	t.written, err = t.read(conn)
	return err
}

func (t *table) remove() error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	t.delete(conn)
	return conn.Flush()
}

// delete adds the table first, so that deleting it cannot fail.
func (t *table) delete(conn *nftables.Conn) { conn.DelTable(conn.AddTable(t.handle())) }
