# The kernel maps a program 64 kB at a time, and a call's functions would lie in seventy such pieces. Side by side they
# save a tenth of a call. scripts/order-functions writes the list; a name that is stale or missing costs only time.
set(order_list ${CMAKE_CURRENT_LIST_DIR}/start_order.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${order_list})
file(STRINGS ${order_list} sections)
list(TRANSFORM sections REPLACE "(.+)" ".text.\\1*")
list(JOIN sections "\n    " sections)
set(order_script ${CMAKE_CURRENT_BINARY_DIR}/start_order.ld)
file(CONFIGURE OUTPUT ${order_script} @ONLY CONTENT
     "SECTIONS {\n  .text.start : { *(.text.startup .text.startup.*\n    @sections@) }\n} INSERT BEFORE .text;\n")
check_linker_flag(CXX "LINKER:-T,${order_script}" CAN_ORDER_FUNCTIONS)
if(CAN_ORDER_FUNCTIONS)
  target_link_options(blastwall PRIVATE "LINKER:-T,${order_script}")
  set_property(TARGET blastwall APPEND PROPERTY LINK_DEPENDS ${order_script})
endif()
