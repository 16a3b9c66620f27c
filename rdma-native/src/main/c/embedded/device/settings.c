#include "embedded/device/settings.h"

#include "embedded/device/profiles.h"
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
    [HAS_REREGISTRATION] = {"rereg", 1, 1},
    [HAS_CQ_RESIZE] = {"resize_cq", 1, 1},
    [MEMORY_WINDOWS_ADVERTISED_ONLY] = {"windows_advertised_only", 0, 1},
    [MEMORY_WINDOWS_UNADVERTISED] = {"windows_unadvertised", 0, 1},
    [LIKE_EFA] = {"efa", 0, 1},
    [IS_IWARP] = {"iwarp", 0, 1},
    [VENDOR_ID] = {"vendor_id", 0, 0xffffff},
    [CREATE_QP_ERRNO] = {"create_qp_errno", 0, 255},
    [REUSES_KEYS] = {"reuses_keys", 0, 1},
    [SRQ_ROTATES] = {"srq_rotates", 0, 1},
    [ROUNDS_DEPTH_DOWN] = {"rounds_depth_down", 0, 1},
    [BUFFERS_LOST_IN_FLUSH] = {"buffers_lost_in_flush", 0, 255},
    [BLAMES_OLDEST] = {"blames_oldest", 0, 1},
    [LEAVES_FIELDS_UNWRITTEN] = {"unwritten_fields", 0, 1},
    [SECOND_RTS_IS_FATAL] = {"second_rts_is_fatal", 0, 1},
    [READ_NEEDS_REMOTE_WRITE] = {"read_needs_remote_write", 0, 1},
    [REMOVAL_GIVES_EIO] = {"removal_gives_eio", 0, 1},
    [DETACHES] = {"detaches", 0, 1},
    [FREES_DEFAULT_PD] = {"frees_default_pd", 0, 1},
    [MAX_DEPTH] = {"max_depth", 128, 128},
    [MAX_QP_SEND_REQUESTS] = {"max_queue_pair_requests", 1 << 15, 1 << 15},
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
    OTHER(rereg_mr),
    OTHER(dereg_mr),
    CREATES(alloc_mw),
    OTHER(dealloc_mw),
    CREATES(create_comp_channel),
    OTHER(destroy_comp_channel),
    CREATES(create_cq),
    OTHER(resize_cq),
    OTHER(destroy_cq),
    CREATES(open_xrcd),
    OTHER(close_xrcd),
    CREATES(create_srq_ex),
    OTHER(get_srq_num),
    OTHER(destroy_srq),
    CREATES(create_qp_ex),
    CREATES(create_detached_qp),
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
/* Those that were set by name, which a profile leaves alone. */
static bool is_set[SETTING_COUNT];
static atomic_long countdowns[FAULT_COUNT];

atomic_bool emb_has_faults;
atomic_long emb_rnr_events;
atomic_long emb_mapped_reads;
atomic_long emb_live_objects;
atomic_long emb_uses_after_free;
atomic_long emb_read_target_key;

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

static int apply_profile(const struct profile_entry *entry)
{
    if (!entry)
        return -ENOENT;
    long wanted[SETTING_COUNT] = {0};
    for (; entry->setting != SETTING_COUNT; entry++)
        wanted[entry->setting] = entry->value - SETTINGS[entry->setting].initial;
    for (int i = 0; i < SETTING_COUNT; i++)
        if (!is_set[i])
            changes[i] = wanted[i];
    return 0;
}

static void reset(void)
{
    for (int i = 0; i < SETTING_COUNT; i++) {
        changes[i] = 0;
        is_set[i] = false;
    }
    for (int i = 0; i < FAULT_COUNT; i++)
        countdowns[i] = 0;
    emb_has_faults = false;
}

int emb_settings_set(const char *name, long value)
{
    static const char PROFILE[] = "profile.";
    int setting = find_setting(name);
    int fault = find_fault(name);
    if (setting >= 0) {
        if (value < 0 || value > SETTINGS[setting].max)
            return -EINVAL;
        changes[setting] = value - SETTINGS[setting].initial;
        is_set[setting] = true;
    } else if (fault >= 0) {
        if (value < 0)
            return -EINVAL;
        countdowns[fault] = value;
        emb_has_faults = true;
    } else if (strcmp(name, "reset") == 0) {
        reset();
    } else if (strncmp(name, PROFILE, strlen(PROFILE)) == 0) {
        return apply_profile(emb_profile_find(name + strlen(PROFILE)));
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
    else if (strcmp(name, "uses_after_free") == 0)
        *value = emb_uses_after_free;
    else if (strcmp(name, "read_target_key") == 0)
        *value = emb_read_target_key;
    else
        return -ENOENT;
    return 0;
}
