#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "inspect/program.hpp"
#include "policy/settings.hpp"
#include "runtime/firecracker/building/build.hpp"

namespace blastwall::cli {
namespace {

using firecracker::Image;

std::string line_about(const Image& image, bool as_json) {
  const char* programs = image.is_python_only ? "python" : "all";
  if (as_json) {
    return to_line({{"name", image.name},
                    {"source", image.source},
                    {"built", image.built},
                    {"kernel", image.kernel_release},
                    {"programs", programs},
                    {"folder", image.folder}});
  }
  return printable(concat(padded(image.name, 28), padded(programs, 8), padded(image.kernel_release, 24),
                          image.built.substr(0, 10), "  ", image.source));
}

}  // namespace

Result<int> image_build_command(const Arguments& arguments) {
  auto given = arguments.image;
  BW_TRY(const std::string state_dir, state_folder());
  BW_TRY(const Image image, firecracker::build_image(state_dir,
                                                     {arguments.operand, given["--name"], given["--kernel"],
                                                      given["--modules"], arguments.all},
                                                     say));
  say(concat("built; use it with --runtime firecracker",
             image.name == firecracker::kDefaultImage ? "" : " --image " + shell_word(image.name)));
  return print(printable(image.name) + "\n").map([] { return 0; });
}

Result<int> image_list_command(const Arguments& arguments) {
  BW_TRY(const std::string state_dir, state_folder());
  for (const std::string& name : firecracker::image_names(state_dir)) {
    const Result<Image> image = firecracker::open_image(state_dir, name);
    if (!image) say(image.error().message);
    if (image) BW_CHECK(print(line_about(*image, arguments.json) + "\n"));
  }
  return 0;
}

}  // namespace blastwall::cli
