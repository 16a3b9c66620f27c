#include "embedded/device/settings.h"

#include "embedded/wire/memory_windows.h"

#include <errno.h>
#include <string.h>

#define GIB (1L << 30)

static const struct {
    const char *name;
    long initial;
    long max;
} SETTINGS[SETTING_COUNT] = {
    [HAS_SRQ] = {"srq", 1, 1},
    [HAS_XRC] = {"xrc", 1, 1},
    [HAS_MEMORY_WINDOWS] = {"windows", 1, 1},
    [HAS_ATOMICS] = {"atomics", 1, 1},
    [HAS_UD] = {"ud", 1, 1},
    [HAS_SOURCE_QPN] = {"source_qpn", 1, 1},
    [HAS_LAST_WQE_EVENT] = {"last_wqe_event", 1, 1},
    [MEMORY_WINDOWS_ADVERTISED_ONLY] = {"windows_advertised_only", 0, 1},
    [LIKE_EFA] = {"efa", 0, 1},
    [IS_IWARP] = {"iwarp", 0, 1},
    [MAX_DEPTH] = {"max_depth", 16, 128},
    [MAX_INLINE_BYTES] = {"max_inline", 512, 4096},
    [MAX_MESSAGE_BYTES] = {"max_message_bytes", GIB, 2 * GIB},
    [MAX_MEMORY_WINDOW_BYTES] = {"max_window_bytes", 2 * GIB, INT64_MAX},
    [FORCES_TCP] = {"wire_tcp", 0, 1},
    [HANDSHAKE_TIMEOUT_MS] = {"handshake_timeout_ms", 10000, 3600000},
};

#define CREATES(name) [ENTRY(name)] = {"fail." #name, true}
#define OTHER(name) [ENTRY(name)] = {"fail." #name, false}
enum { ANY = sizeof(struct vf_verbs) / sizeof(void *), FAULT_COUNT };

/* Entries that return no status cannot fail. */
static const struct {
    const char *name;
    bool counts_for_any;
} FAULTS[FAULT_COUNT] = {
    OTHER(post_send),
    OTHER(post_recv),
    OTHER(post_srq_recv),
    OTHER(poll_cq),
    OTHER(req_notify_cq),
    OTHER(get_cq_event),
    OTHER(get_devices),
    OTHER(query_device),
    OTHER(query_port),
    OTHER(get_async_event),
    CREATES(alloc_pd),
    OTHER(dealloc_pd),
    CREATES(reg_mr),
    OTHER(dereg_mr),
    CREATES(alloc_mw),
    OTHER(dealloc_mw),
    CREATES(create_comp_channel),
    OTHER(destroy_comp_channel),
    CREATES(create_cq),
    OTHER(destroy_cq),
    CREATES(open_xrcd),
    OTHER(close_xrcd),
    CREATES(create_srq_ex),
    OTHER(get_srq_num),
    OTHER(destroy_srq),
    CREATES(create_qp_ex),
    OTHER(modify_qp),
    OTHER(query_qp),
    CREATES(create_ah),
    CREATES(create_ah_from_wc),
    OTHER(destroy_ah),
    OTHER(join_multicast),
    OTHER(leave_multicast),
    CREATES(create_event_channel),
    OTHER(get_cm_event),
    OTHER(ack_cm_event),
    CREATES(create_id),
    OTHER(destroy_id),
    OTHER(set_option),
    CREATES(bind_addr),
    CREATES(listen),
    CREATES(resolve_addr),
    CREATES(resolve_route),
    CREATES(connect),
    CREATES(accept),
    OTHER(reject),
    OTHER(disconnect),
    CREATES(traffic_fd),
    [ANY] = {"fail.any", false},
};

/* Each setting's distance from its initial value, so that zeroed memory means the defaults. */
static atomic_long changes[SETTING_COUNT];
static atomic_long countdowns[FAULT_COUNT];

atomic_bool emb_has_faults;
atomic_long emb_rnr_events;
atomic_long emb_mapped_reads;
atomic_long emb_live_objects;

long emb_setting(enum setting setting)
{
    return SETTINGS[setting].initial + PEEK(changes[setting]);
}

static bool reaches_zero(atomic_long *countdown)
{
    long left = PEEK(*countdown);
    while (left > 0 && !atomic_compare_exchange_weak(countdown, &left, left - 1))
        continue;
    return left == 1;
}

bool emb_count_down_fault(size_t entry)
{
    bool by_any = FAULTS[entry].counts_for_any && reaches_zero(&countdowns[ANY]);
    return reaches_zero(&countdowns[entry]) || by_any;
}

static int find_setting(const char *name)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (strcmp(name, SETTINGS[i].name) == 0)
            return i;
    return -1;
}

static int find_fault(const char *name)
{
    for (int i = 0; i < FAULT_COUNT; i++)
        if (FAULTS[i].name && strcmp(name, FAULTS[i].name) == 0)
            return i;
    return -1;
}

static void reset(void)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        changes[i] = 0;
    for (int i = 0; i < FAULT_COUNT; i++)
        countdowns[i] = 0;
    emb_has_faults = false;
}

int emb_settings_set(const char *name, long value)
{
    int setting = find_setting(name);
    int fault = find_fault(name);
    if (setting >= 0) {
        if (value < 0 || value > SETTINGS[setting].max)
            return -EINVAL;
        changes[setting] = value - SETTINGS[setting].initial;
    } else if (fault >= 0) {
        if (value < 0)
            return -EINVAL;
        countdowns[fault] = value;
        emb_has_faults = true;
    } else if (strcmp(name, "reset") == 0) {
        reset();
    } else {
        return -ENOENT;
    }
    return 0;
}

int emb_settings_get(const char *name, long *value)
{
    int setting = find_setting(name);
    int fault = find_fault(name);
    if (setting >= 0)
        *value = emb_setting(setting);
    else if (fault >= 0)
        *value = countdowns[fault];
    else if (strcmp(name, "rnr_events") == 0)
        *value = emb_rnr_events;
    else if (strcmp(name, "mapped_reads") == 0)
        *value = emb_mapped_reads;
    else if (strcmp(name, "mapped_windows") == 0)
        *value = emb_mapped_windows;
    else if (strcmp(name, "live_objects") == 0)
        *value = emb_live_objects;
    else
        return -ENOENT;
    return 0;
}
