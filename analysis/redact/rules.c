/*
 * Every field of tracepoints/events.def has its rule here. One that has none does not compile: its
 * name is then undeclared at the end of this file. Nor does a text with a number's rule.
 */
#include "analysis/redact/rules.h"

#include <stddef.h>

/* clang-format off */
#define RULES_origin op = OP, pid = PID, tid = PID, depth = KEEP
#define RULES_process \
    format = KEEP, command = COMMAND, pid_ns = ID, host = HOST, boot_id = BOOT, \
    clock_offset_ns = CLOCK, driver = VERSION, tracer = VERSION, startup_ns = KEEP, \
    age_ns = KEEP, sequence = KEEP, labels = LABELS, has_rank = KEEP, rank = KEEP, job = ID, \
    process_group = PID, kernel_module = VERSION
#define RULES_host_state \
    huge_pages = WORD, thread_node = KEEP, gpu_node = KEEP, cpus = KEEP, cpu_quota_milli = KEEP, \
    memory_limit = KEEP, memory_used = KEEP, memory_available = KEEP, link_nominal = KEEP
#define RULES_api_begin \
    function = KEEP, target_pid = PID, timeout_ms = KEEP, gpu_pairs = KEEP, custom_storage = KEEP, \
    handle = ID
#define RULES_api_end \
    function = KEEP, result = KEEP, value = API_VALUE, handle = ID, mapped_bytes = KEEP, \
    mapped_devices = KEEP
#define RULES_request_begin \
    action = KEEP, toggle = KEEP, timeout_ms = KEEP, state = KEEP, channel = ID, target_pid = PID
#define RULES_request_end action = KEEP, answered = KEEP, result = KEEP, state = KEEP
#define RULES_operation_begin \
    action = KEEP, toggle = KEEP, timeout_ms = KEEP, state = KEEP, channel = ID, summary = KEEP
#define RULES_operation_end \
    action = KEEP, result = KEEP, state = KEEP, bytes = KEEP, throttled_ns = KEEP, \
    caller_left = KEEP
#define RULES_phase_begin phase = KEEP
#define RULES_phase_end \
    phase = KEEP, bytes = KEEP, user_ns = KEEP, system_ns = KEEP, minor_faults = KEEP, \
    major_faults = KEEP, voluntary_switches = KEEP, involuntary_switches = KEEP, \
    whole_process = KEEP, tracer_ns = KEEP, cpu_unknown = KEEP, faults_unknown = KEEP
#define RULES_ioctl_begin call = KEEP, fd = KEEP, request = KEEP, subject = KEEP
#define RULES_ioctl_end \
    call = KEEP, error = KEEP, decoded = KEEP, status = KEEP, bytes = KEEP, client = ID, handle = ID
#define RULES_mapping_begin \
    call = KEEP, address = ID, bytes = KEEP, protection = KEEP, flags = KEEP, fd = KEEP, \
    staging = KEEP
#define RULES_mapping_end call = KEEP, error = KEEP, address = ID
#define RULES_file_begin call = KEEP, fd = KEEP, path = PATH
#define RULES_file_end call = KEEP, error = KEEP, result = KEEP
#define RULES_copy_begin call = KEEP, buffer = KEEP, offset = KEEP
#define RULES_copy_end call = KEEP, bytes = KEEP
#define RULES_stack_frame \
    call = KEEP, subject = KEEP, index = KEEP, module = MODULE, build_id = DROP, offset = KEEP
#define RULES_boost \
    state = KEEP, threads = KEEP, ranks = KEEP, instructions = WORD, huge_pages = KEEP, \
    reused = KEEP, sparse = KEEP, zero_bytes = KEEP, kept_bytes = KEEP, fault_wait_ns = KEEP
#define RULES_probe_link card = WORD, to_host = KEEP, to_device = KEEP
#define RULES_probe_run \
    target_pid = PID, size = KEEP, allocations = KEEP, increments = KEEP, repeat = KEEP, \
    rank = KEEP, ranks = KEEP
#define RULES_store \
    path = PATH, state = KEEP, problem = KEEP, error = KEEP, access = KEEP, reused = KEEP, \
    bytes = KEEP, written_bytes = KEEP, read_bytes = KEEP, zero_bytes = KEEP, \
    memory_bytes = KEEP, huge_bytes = KEEP, open_ns = KEEP, wait_ns = KEEP, close_ns = KEEP, \
    zero_ns = KEEP, unsent_bytes = KEEP
#define RULES_transition_begin \
    command = KEEP, target_pid = PID, target_command = COMMAND, ranks = KEEP
#define RULES_transition_end \
    command = KEEP, status = KEEP, target_pid = PID, target_command = COMMAND, ranks = KEEP, \
    cause = MESSAGE
#define RULES_transition_rank rank_pid = PID, pid_ns = ID
#define RULES_stage_begin name = STAGE
#define RULES_stage_end name = STAGE, bytes = KEEP
#define RULES_mark name = STAGE, target_pid = PID, criu_pid = PID, bytes = KEEP
#define RULES_notice text = MESSAGE, gaps = KEEP
#define RULES_gpu uuid = GPU
#define RULES_contact step = KEEP, target_pid = PID, error = KEEP, target_stopped = KEEP
#define RULES_exit target_pid = PID, signal = KEEP, status = KEEP
#define RULES_copy_run \
    call = KEEP, copies = KEEP, bytes = KEEP, buffers = KEEP, threads = KEEP, began_ns = KEEP, \
    ended_ns = KEEP, copy_ns = KEEP, longest_ns = KEEP, covered_ns = KEEP, between_ns = KEEP
#define RULES_started \
    kind = KEEP, cause = KEEP, reason = MESSAGE, duration_ns = KEEP, ordinary_ns = KEEP
#define RULES_transfer \
    digest = DROP, sent_bytes = KEEP, received_bytes = KEEP, data_bytes = KEEP, reused_bytes = KEEP, \
    duration_ns = KEEP, network_ns = KEEP, cpu_ns = KEEP, disk_ns = KEEP
/* clang-format on */

_Static_assert(sizeof(struct event_origin) == 24, "give the origin's new field a rule");

const enum redaction_rule *redaction_rules(enum event_id id)
{
    switch (id) {
/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are lists. */
#define RULE(field) (enum redaction_rule)(field),
#define FLAG RULE
#define I32 RULE
#define U32 RULE
#define HEX32 RULE
#define I64 RULE
#define U64 RULE
#define HEX64 RULE
#define TEXT(field) RULE(field + 0 * sizeof(char[field >= (int)FIRST_TEXT_RULE ? 1 : -1]))
#define LABEL(type, field) RULE(field)
#define ORIGIN_FIELDS RULE(op) RULE(pid) RULE(tid) RULE(depth)
#define ENUM(type, values)
#define EVENT(constant, id, event, fields)                                                         \
    case constant: {                                                                               \
        enum {                                                                                     \
            RULES_origin,                                                                          \
            RULES_##event                                                                          \
        };                                                                                         \
        static const enum redaction_rule rules[] = {ORIGIN_FIELDS fields};                         \
        return rules;                                                                              \
    }
#include "tracepoints/events.def"
        /* NOLINTEND(bugprone-macro-parentheses) */
    default:
        return NULL;
    }
}
