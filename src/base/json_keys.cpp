#include "base/json_keys.hpp"

#include "base/text.hpp"

namespace blastwall {

Result<> respell_keys(Json& object, std::initializer_list<std::string_view> names) {
  if (!object.is_object()) return {};
  auto& members = object.get_ref<Json::object_t&>();
  for (auto next = members.begin(); next != members.end();) {
    const auto member = next++;
    const std::string& key = member->first;
    if (contains(names, key)) continue;
    const auto* name = std::ranges::find_if(names, [&](std::string_view known) {
      return known.size() == key.size() && lowercase(known) == lowercase(key);
    });
    if (name == names.end()) continue;
    if (!members.try_emplace(std::string{*name}, std::move(member->second)).second)
      return fail(concat("the duplicate key \"", key, "\", in two letter cases, makes it ambiguous"));
    next = members.erase(member);
  }
  return {};
}

}  // namespace blastwall
