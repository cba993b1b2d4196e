#pragma once

#include "inspect/code/library.hpp"

/// The handlers that the tables name. Each comment lists the roles that a handler reads.
namespace blastwall::code::functions {

// texts.cpp
Value to_text(Invocation& call);     ///< of
Value to_number(Invocation& call);   ///< of, base
Value decode(Invocation& call);      ///< of; and `as`, which names an encoding, or `encoding`, an argument
Value from_codes(Invocation& call);  ///< of: a character's number, or a list of them
Value to_code(Invocation& call);     ///< of
Value concatenate(Invocation& call);
Value replace(Invocation& call);
Value join(Invocation& call);
Value split(Invocation& call);
Value format(Invocation& call);
Value fill_template(Invocation& call);
Value change_case(Invocation& call);
Value strip(Invocation& call);
Value slice(Invocation& call);
Value shell_quote(Invocation& call);
Value shell_split(Invocation& call);

// collections.cpp
Value append(Invocation& call);
Value extend(Invocation& call);  ///< Also for dicts: into, with
Value insert(Invocation& call);
Value to_list(Invocation& call);  ///< of
Value to_dict(Invocation& call);  ///< of
Value reverse(Invocation& call);  ///< of
Value pick(Invocation& call);     ///< of
Value get(Invocation& call);      ///< of, key, default
Value view(Invocation& call);     ///< of: its keys, values or pairs, as the function's name says
Value enumerate(Invocation& call);
Value zip(Invocation& call);
Value map(Invocation& call);     ///< of, function
Value some(Invocation& call);    ///< of, function
Value filter(Invocation& call);  ///< of, function

// reflection.cpp
Value call_through(Invocation& call);  ///< function, with: a list of arguments
Value bind(Invocation& call);          ///< function, with
Value then(Invocation& call);
Value import_module(Invocation& call);  ///< of; `top` if it may return the top package
Value import_property(Invocation& call);
Value import_member(Invocation& call);  ///< `from` names the module
Value follow_result(Invocation& call);
Value global_property(Invocation& call);
Value get_attribute(Invocation& call);
Value constructor_property(Invocation& call);
Value run_code(Invocation& call);  ///< of

// variables.cpp
Value environment(Invocation& call);
Value get_variable(Invocation& call);
Value set_variable(Invocation& call);
Value expand_variables(Invocation& call);
Value test_name(Invocation& call);  ///< of, pattern

// paths.cpp. They return a path object if `self` is one or the entry has the role `object`.
Value join_paths(Invocation& call);  ///< `keep_root` if an absolute part doesn't start afresh
Value expand_user(Invocation& call);
Value absolute(Invocation& call);
Value parent(Invocation& call);
Value base_name(Invocation& call);
Value sibling(Invocation& call);
Value home(Invocation& call);
Value working_folder(Invocation& call);
Value change_folder(Invocation& call);
Value open_file(Invocation& call);        ///< path, mode
Value change_mode(Invocation& call);      ///< write, mode
Value read_usual_file(Invocation& call);  ///< read; `otherwise` is the path if that isn't given
Value glob(Invocation& call);             ///< in, pattern
Value children(Invocation& call);         ///< look
Value walk(Invocation& call);             ///< look_all

// processes.cpp
Value run_shell(Invocation& call);    ///< command
Value run_program(Invocation& call);  ///< program, args; `named` if the first of args is the program's name
Value run_template(Invocation& call);
Value signal_process(Invocation& call);
Value feed_process(Invocation& call);
Value duplicate_descriptor(Invocation& call);
Value pipe_socket(Invocation& call);

// network.cpp
Value request(Invocation& call);      ///< url, body
Value make_client(Invocation& call);  ///< base
Value make_url(Invocation& call);     ///< of, base, body
Value url_part(Invocation& call);
Value dial(Invocation& call);           ///< host, port; `raw` for a socket
Value send(Invocation& call);           ///< body
Value send_datagram(Invocation& call);  ///< body
Value make_socket(Invocation& call);
Value connect_socket(Invocation& call);  ///< address, body
Value accept(Invocation& call);
Value receive(Invocation& call);
Value listen(Invocation& call);

// services.cpp
Value open_database(Invocation& call);      ///< address, file
Value run_sql(Invocation& call);            ///< of; `likely` if the name suggests SQL
Value make_cloud_client(Invocation& call);  ///< service, or `as`, which names it
Value use_aws_export(Invocation& call);
Value call_cloud(Invocation& call);

}  // namespace blastwall::code::functions
