package tcp

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestParsePorts(t *testing.T) {
	for text, want := range map[string]Ports{
		"": {}, "5000": {5000, 5000}, "5000-5100": {5000, 5100}, "1 - 65535": {1, 65535},
	} {
		if got, err := ParsePorts(text); got != want || err != nil {
			t.Errorf("ParsePorts(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"0", "65536", "-5", "5-", "9-8", "a-b", "1-2-3", "1,2"} {
		if _, err := ParsePorts(text); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("ParsePorts(%q) gave error %v", text, err)
		}
	}
}

func FuzzParsePorts(f *testing.F) {
	f.Add("5000-5100")
	f.Fuzz(func(t *testing.T, text string) {
		if ports, err := ParsePorts(text); err == nil {
			if again, err := ParsePorts(ports.String()); again != ports || err != nil {
				t.Errorf("%q gives %v, and that %v, %v", text, ports, again, err)
			}
		}
	})
}

// madeUpHost is never listened on or dialed.
var madeUpHost = []localAddress{
	{netip.MustParsePrefix("10.2.0.1/16"), "ib0", 100000},
	{netip.MustParsePrefix("172.17.0.1/16"), "docker0", 10000},
	{netip.MustParsePrefix("10.1.0.1/16"), "eth0", 1000},
	{netip.MustParsePrefix("fd00::1/64"), "eth0", 1000},
	{netip.MustParsePrefix("127.0.0.1/8"), "lo", 0},
}

func TestSelectAddresses(t *testing.T) {
	for choice, want := range map[string]string{
		"":                 "10.2.0.1 172.17.0.1 10.1.0.1 fd00::1",
		"eth0":             "10.1.0.1 fd00::1",
		"10.0.0.0/8":       "10.2.0.1 10.1.0.1",
		"10.1.9.9/16":      "10.1.0.1",
		"10.1.0.1":         "10.1.0.1",
		"eth1, ib0":        "10.2.0.1",
		"fd00::/64,lo,ib0": "10.2.0.1 fd00::1 127.0.0.1",
	} {
		chosen, err := selectAddresses(madeUpHost, choice)
		var got []string
		for _, l := range chosen {
			got = append(got, l.Addr().String())
		}
		if strings.Join(got, " ") != want || err != nil {
			t.Errorf("%q selects %v, %v; want %s", choice, got, err, want)
		}
	}
	if _, err := selectAddresses(madeUpHost, "ib1"); err == nil || !strings.Contains(err.Error(), "ib0 10.2.0.1/16") {
		t.Errorf("an unknown interface gave %v, want a list of the known ones", err)
	}
	if alone, _ := selectAddresses(madeUpHost[4:], ""); len(alone) != 1 || alone[0].name != "lo" {
		t.Errorf("a host without a network offers %v", alone)
	}
}

func TestRouterTriesTheFastestAttachedNetworkFirst(t *testing.T) {
	at := func(addr string, mbps int) Address {
		return Address{AddrPort: netip.AddrPortFrom(netip.MustParseAddr(addr), 5000), Mbps: mbps}
	}
	routed, ethernet, bridge, infiniband := at("10.9.0.2", 400000), at("10.1.0.2", 200000), at("172.17.0.1", 10000), at("10.2.0.2", 100000)
	peer := Endpoint{"there", []Address{routed, ethernet, infiniband, bridge}}
	r := router{locals: madeUpHost, host: "here"}
	check := func(want ...Address) {
		t.Helper()
		if got := r.order(peer); !slices.Equal(got, want) {
			t.Errorf("order is %v, want %v", got, want)
		}
	}
	check(infiniband, ethernet, routed, bridge) // our own Ethernet is the slow end
	r.learn(at("10.1.0.3", 0), []Attempt{{at("10.2.0.3", 0), errNoAnswer}})
	check(ethernet, routed, infiniband, bridge)
	r.learn(infiniband, nil)
	check(infiniband, ethernet, routed, bridge)
}

func TestResolveEndpoint(t *testing.T) {
	literal, err := ResolveEndpoint(t.Context(), "127.0.0.1:5000")
	if got := fmt.Sprint(literal.Addresses); err != nil || got != "[{127.0.0.1:5000  0}]" {
		t.Errorf("a literal address gives %s, %v", got, err)
	}
	named, err := ResolveEndpoint(t.Context(), "localhost:5000")
	if err != nil {
		t.Fatal(err)
	}
	locals, err := localAddresses()
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range locals {
		if !slices.Contains(named.Addresses, Address{AddrPort: netip.AddrPortFrom(l.Addr(), 5000)}) {
			t.Errorf("a name for loopback gives %v, without this host's %v", named.Addresses, l.Addr())
		}
	}
	for _, bad := range []string{"127.0.0.1", "127.0.0.1:0", "127.0.0.1:http"} {
		if _, err := ResolveEndpoint(t.Context(), bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
