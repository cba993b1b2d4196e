#include "policy/egress_rules.hpp"

#include <gmock/gmock.h>

#include "policy/gateway.hpp"
#include "policy/host_pattern.hpp"

namespace blastwall {
namespace {

Policy allowing(const Strings& hosts) {
  Policy policy;
  policy.switches.egress = true;
  for (const std::string& host : hosts) policy.allowed_hosts.push_back(read_host({host, "test"}).value());
  return policy;
}

Endpoint at(std::string_view authority) { return parse_authority(authority).value(); }
std::string rule_of(const std::optional<Refusal>& refusal) { return refusal ? refusal->rule : "allowed"; }

std::string tool(const Strings& hosts, std::string_view authority) {
  return rule_of(refusal_for_tool(allowing(hosts), at(authority)));
}

TEST(EgressRules, AnEntryCoversItsHostAndNoLookAlike) {
  EXPECT_EQ(tool({"API.example."}, "api.example:8443"), "allowed");
  EXPECT_EQ(tool({"bücher.example"}, "xn--bcher-kva.example:443"), "allowed");
  EXPECT_EQ(tool({"*.example.com:443"}, "a.b.example.com:443"), "allowed");
  for (const char* other :
       {"example.com:443", "notexample.com:443", "a.example.com.evil.example:443", "a.example.com:80"})
    EXPECT_EQ(tool({"*.example.com:443"}, other), "egress.host") << other;
  EXPECT_EQ(tool({"api.example"}, "x.api.example:443"), "egress.host");
  Policy off = allowing({"api.example"});
  off.switches.egress = false;
  EXPECT_EQ(rule_of(refusal_for_tool(off, at("api.example:443"))), "egress.host");
}

TEST(EgressRules, APrivateAddressMustBeNamed) {
  for (const char* hidden : {"127.0.0.1:80", "2130706433:80", "[::ffff:10.0.0.1]:80", "[::1]:80", "0:80",
                             "localhost:80", "a.localhost:80", "169.254.169.254:80", "[fd00::1]:80"})
    EXPECT_EQ(tool({"*"}, hidden), "egress.private_address") << hidden;
  EXPECT_EQ(tool({"*"}, "203.0.113.5:80"), "allowed");
  EXPECT_EQ(tool({"10.0.0.5:80"}, "0xa000005:80"), "allowed");
  EXPECT_EQ(tool({"*", "10.0.0.5:80"}, "10.0.0.5:81"), "egress.private_address");
  EXPECT_EQ(tool({"localhost:80"}, "[::1]:80"), "allowed");
  EXPECT_EQ(tool({"127.0.0.1:80"}, "localhost:80"), "allowed");
  EXPECT_EQ(tool({"app.localhost:80"}, "app.localhost:80"), "allowed");
}

TEST(EgressRules, AnAllowedNameMayNotLeadInward) {
  const Address inner = Address::version4(0x0a000005);
  const auto leading = [&](const Policy& policy, const Address& address) {
    return rule_of(refusal_of_address(policy, at("api.example:443"), address));
  };
  Policy policy = allowing({"api.example"});
  EXPECT_EQ(leading(policy, Address::version4(0xcb007105)), "allowed");
  EXPECT_EQ(leading(policy, inner), "egress.private_address");
  EXPECT_EQ(leading(policy, kLoopback4), "egress.private_address");
  EXPECT_EQ(leading(allowing({"api.example", "10.0.0.5"}), inner), "allowed");
  policy.pinned_addresses["api.example"] = "10.0.0.5";
  EXPECT_EQ(leading(policy, inner), "allowed");
  EXPECT_EQ(leading(policy, kLoopback4), "egress.private_address");
}

TEST(EgressRules, ModelHostsAreOnlyTheLlmProxys) {
  Policy policy = allowing({"*", "api.openai.com"});
  for (const char* model : {"api.anthropic.com:443", "API.openai.com.:443", "eu.api.openai.com:443",
                            "generativelanguage.googleapis.com:443"}) {
    policy.switches.llm = false;
    EXPECT_EQ(rule_of(refusal_for_program(policy, at(model))), "egress.model_host");
    policy.switches.llm = true;
    EXPECT_EQ(rule_of(refusal_for_program(policy, at(model))), "allowed");
    EXPECT_EQ(rule_of(refusal_for_tool(policy, at(model))), "egress.model_host");
  }
  EXPECT_EQ(rule_of(refusal_for_program(policy, at("api.openai.com:80"))), "egress.model_port");
  policy.switches.egress = false;
  EXPECT_EQ(rule_of(refusal_for_program(policy, at("other.example:443"))), "egress.host");
}

TEST(EgressRules, AConnectionMayAskOnlyForItsHost) {
  const Policy policy = allowing({"a.example", "b.example", "203.0.113.5", "api.openai.com"});
  const auto claim = [&](const char* target, const std::optional<Host>& claimed) {
    return rule_of(refusal_of_claim(policy, at(target), claimed));
  };
  EXPECT_EQ(claim("a.example:443", at("A.example.").host), "allowed");
  EXPECT_EQ(claim("a.example:443", at("b.example").host), "egress.server_name");
  EXPECT_EQ(claim("a.example:443", std::nullopt), "egress.server_name");
  EXPECT_EQ(claim("203.0.113.5:443", std::nullopt), "allowed");
  EXPECT_EQ(claim("203.0.113.5:443", at("b.example").host), "allowed");
  EXPECT_EQ(claim("nexus:443", std::nullopt), claim("nexus:443", at("nexus").host));
  EXPECT_EQ(claim("203.0.113.5:443", at("api.openai.com").host), "egress.server_name");
}

TEST(ProxyPorts, LoopbackPortsAreForwardedAndTheProxyYields) {
  const std::uint16_t usual = proxy_ports_of(allowing({}))[0].port;
  Strings proxy_ports;
  for (const ProxyPort& proxy_port :
       proxy_ports_of(allowing({"localhost:5432", "127.0.0.1:5432", "127.0.0.1:" + std::to_string(usual),
                                "a.example:80", "*:81", "localhost"})))
    proxy_ports.push_back(Endpoint{Host::of(proxy_port.address), proxy_port.port}.text());
  EXPECT_THAT(proxy_ports, testing::ElementsAre("127.0.0.1:" + std::to_string(usual + 1), "127.0.0.1:5432",
                                                "[::1]:5432", "127.0.0.1:" + std::to_string(usual)));
}

}  // namespace
}  // namespace blastwall
