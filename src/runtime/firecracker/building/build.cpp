#include "runtime/firecracker/building/build.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "runtime/firecracker/building/kernel.hpp"
#include "runtime/firecracker/building/python_only.hpp"
#include "runtime/firecracker/building/source.hpp"
#include "runtime/firecracker/programs.hpp"
#include "runtime/firecracker/work_folder.hpp"

namespace blastwall::firecracker {
namespace {

/// A jailed Firecracker has another user. The folder above keeps others out.
constexpr mode_t kFileMode = 0644;

std::string name_after(const std::string& source) {
  if (!is_path(source)) return source;
  const std::string name{file_name(normalize_path(std::filesystem::absolute(source).string()))};
  return name.substr(0, name.find(".tar"));
}

Result<> make_file_system(const std::string& mke2fs, const Tree& root, const std::string& path) {
  constexpr std::uint64_t kDiskBlock = 4096;
  const std::uint64_t inodes = root.entries() + 256;
  const std::uint64_t blocks = (root.bytes() / kDiskBlock + 2 * inodes) * 21 / 20 + 1024;
  BW_TRY(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_EXCL));
  // The features are named, because this host's defaults may be newer than the guest's kernel.
  BW_CHECK(
      run_program({mke2fs, "-q", "-t", "ext4", "-O", "none,extent,filetype,dir_index,sparse_super,large_file",
                   "-b", std::to_string(kDiskBlock), "-I", "256", "-m", "0", "-N", std::to_string(inodes),
                   "-d", root.folder(), path, std::to_string(blocks)}));
  if (fchmod(file.get(), kFileMode) != 0 || fsync(file.get()) != 0) return fail(errno, "write", path);
  return {};
}

Result<> write_kernel(const Kernel& kernel, Image& image) {
  image.kernel_release = kernel.release;
  for (const auto& [name, content] : kernel.modules) {
    BW_CHECK(replace_file(join_path(image.folder, name), content, kFileMode));
    image.modules.push_back(name);
  }
  return replace_file(join_path(image.folder, kKernelFile), kernel.content, kFileMode);
}

/// What was there goes to the draft's place.
Result<> publish(const std::string& draft, const std::string& folder) {
  const unsigned flags = holds_image(folder) ? RENAME_EXCHANGE : 0;
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, folder.c_str(), flags) != 0)
    return fail(errno, "write", folder);
  return {};
}

}  // namespace

Result<Image> build_image(const std::string& state_dir, const Recipe& recipe,
                          const std::function<void(std::string_view)>& tell) {
  const std::string source = recipe.source.empty() ? std::string{kDefaultImage} : recipe.source;
  Image image{.name = recipe.name.empty() ? name_after(source) : recipe.name,
              .source = is_path(source) ? normalize_path(std::filesystem::absolute(source).string()) : source,
              .built = timestamp_now(),
              .is_python_only = !recipe.allows_all_programs};
  const Result<std::string> folder = image_folder(state_dir, image.name);
  if (!folder) return fail(folder.error().message + " in --name");
  if (exists(*folder) && !holds_image(*folder) && (!is_folder(*folder) || !list_folder(*folder).empty()))
    return fail(concat(*folder, " exists and is not an image; choose another --name"));
  const auto mke2fs = find_program("mke2fs");
  if (!mke2fs) return fail("an image is made with mke2fs; install the package e2fsprogs");
  BW_TRY(const Kernel kernel, find_kernel(recipe.kernel, recipe.modules));
  tell(concat("the kernel is ", kernel.path,
              kernel.modules_folder.empty()
                  ? "; it has no modules here, so its virtio drivers must be built in"
                  : ", with modules from " + kernel.modules_folder));

  BW_TRY(const WorkFolder work, WorkFolder::make_in(std::string{parent_path(*folder)}));
  BW_TRY(Tree root, Tree::at(work.path() + "/root"));
  BW_TRY(image.environment, unpack_source(source, work.path(), root));
  if (list_folder(root.folder()).empty()) return fail(source + " holds no files");
  if (image.is_python_only) BW_CHECK(keep_only_python_executable(root));
  image.folder = work.path() + "/image";
  BW_CHECK(make_folders(image.folder));
  BW_CHECK(make_file_system(*mke2fs, root, join_path(image.folder, kRootFile)));
  BW_CHECK(write_kernel(kernel, image));
  BW_CHECK(write_manifest(image));
  BW_CHECK(publish(image.folder, *folder));
  image.folder = *folder;
  return image;
}

}  // namespace blastwall::firecracker
