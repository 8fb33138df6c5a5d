package class_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

func TestEveryClassHasANameThatParses(t *testing.T) {
	for c := range class.Class(class.Count) {
		if got, err := class.Parse(c.String()); c.String() == "" || got != c || err != nil {
			t.Errorf("class %d is named %q, which parses as %d, %v", c, c, got, err)
		}
	}
	if _, err := class.Parse("Timeout"); err == nil || !strings.Contains(err.Error(), "Timeout") {
		t.Errorf("an unknown name gives %v", err)
	}
}

func TestWhichClassesAreRetriedAndCountAgainstTheBreaker(t *testing.T) {
	outages := []class.Class{class.Overloaded, class.ServerError, class.Timeout, class.Connection}
	for c := range class.Class(class.Count) {
		if outage := slices.Contains(outages, c); c.Outage() != outage || c.Transient() != (outage || c == class.RateLimited) {
			t.Errorf("%v: outage %t, transient %t", c, c.Outage(), c.Transient())
		}
	}
}

func TestASetHoldsAnyClassAndNoOther(t *testing.T) {
	for in := range class.Class(class.Count) {
		for c := range class.Class(class.Count) {
			if got := class.SetOf(in, class.Auth).Has(c); got != (c == in || c == class.Auth) {
				t.Errorf("{%v, auth} has %v: %t", in, c, got)
			}
		}
	}
}
