#include "guest/ports.hpp"

#include <cerrno>

#include "base/loopback.hpp"

namespace blastwall::guest {

Result<std::vector<Fd>> open_proxy_ports(const link::Setup& setup) {
  std::vector<Fd> listeners;
  for (const link::GuestProxyPort& proxy_port : setup.proxy_ports) {
    const Address address = Address::read(proxy_port.address).value_or(kLoopback4);
    if (!listeners.emplace_back(listen_at(address, proxy_port.port)) && address.is_version4())
      return fail(errno, "listen on the guest's port", std::to_string(proxy_port.port));
  }
  return listeners;
}

}  // namespace blastwall::guest
