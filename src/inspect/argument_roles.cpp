#include "inspect/argument_roles.hpp"

#include <array>

#include "inspect/names.hpp"

namespace blastwall {
namespace {

struct NamedRole {
  Role role;
  WordList names;
};

// The first match wins.
constexpr auto kRoles = std::to_array<NamedRole>({
    {Role::data, "json_path x_path url_path api_path field_path query_path sort_dir sub_command"},
    {Role::command,
     "command commands cmd cmds script argv cmdline *_command *_commands *_cmd command_line "
     "shell_script bash_script"},
    {Role::working_folder, "cwd workdir work_dir working_dir working_directory"},
    {Role::path,
     "path paths file files dir dirs directory directories folder folders filename filenames "
     "filepath filepaths pathname dirname dirpath outfile infile outdir *_path *_paths *_file "
     "*_files *_dir *_dirs *_directory *_directories *_folder *_folders *_filename *_filepath "
     "*file_name *file_names dir_name directory_name folder_name target_notebook"},
    {Role::likely_path, "source sources src destination dest dst target targets"},
    {Role::possible_path, "to from output out location root attachment attachments save_as save_to include"},
    {Role::url, "url urls uri uris href link endpoint webhook *_url *_urls *_uri *_endpoint"},
    {Role::content,
     "content contents text data file_text file_content insert_text new_str new_string new_text "
     "new_source new_content code_edit"},
    {Role::patch, "patch patch_text diff input"},
    {Role::service, "service service_name aws_service api"},
    {Role::action, "action action_name operation operation_name method api_call"},
});

}  // namespace

Role role_of(std::string_view name) {
  const auto row =
      std::ranges::find_if(kRoles, [name](const NamedRole& r) { return is_listed(name, r.names); });
  return row == kRoles.end() ? Role::data : row->role;
}

bool names_a_source(std::string_view name) { return has_listed_word(name, "source sources src from old"); }

bool names_a_destination(std::string_view name) {
  return has_listed_word(name, "destination dest dst to new output out outfile outdir save");
}

}  // namespace blastwall
