#include "embedded/device/profiles.h"

#include <errno.h>
#include <string.h>

/* clang-format off */
#define END {SETTING_COUNT, 0}
#define ANY_CARD {REMOVAL_GIVES_EIO, 1}, {DETACHES, 1}, {SRQ_ROTATES, 1}
#define IRDMA ANY_CARD, {VENDOR_ID, 0x8086}, {HAS_SRQ, 0}, {HAS_XRC, 0}, {HAS_ATOMICS, 0}, \
    {HAS_SOURCE_QPN, 0}, {MEMORY_WINDOWS_UNADVERTISED, 1}, {LEAVES_FIELDS_UNWRITTEN, 1}

static const struct profile_entry NONE[] = {END};

static const struct profile_entry MLX5[] = {
    ANY_CARD, {VENDOR_ID, 0x02c9}, {MAX_DEPTH, 16}, {REUSES_KEYS, 1}, {ROUNDS_DEPTH_DOWN, 1},
    END};

/* Its provider refuses a queue pair without setting errno, which the table reports as EIO. */
static const struct profile_entry BNXT_RE[] = {
    ANY_CARD, {VENDOR_ID, 0x14e4}, {MAX_DEPTH, 126}, {MAX_INLINE_BYTES, 96}, {CREATE_QP_ERRNO, EIO},
    {HAS_XRC, 0}, {HAS_SOURCE_QPN, 0}, {HAS_REREGISTRATION, 0}, {HAS_CQ_RESIZE, 0},
    {MEMORY_WINDOWS_ADVERTISED_ONLY, 1}, {BUFFERS_LOST_IN_FLUSH, 4}, {BLAMES_OLDEST, 1},
    {LEAVES_FIELDS_UNWRITTEN, 1}, END};

static const struct profile_entry IRDMA_ROCE[] = {
    IRDMA, {MAX_DEPTH, 127}, {MAX_INLINE_BYTES, 101}, END};

static const struct profile_entry IRDMA_IWARP[] = {
    IRDMA, {MAX_DEPTH, 63}, {MAX_INLINE_BYTES, 48}, {IS_IWARP, 1}, {HAS_UD, 0}, {HAS_CQ_RESIZE, 0},
    {SECOND_RTS_IS_FATAL, 1}, {READ_NEEDS_REMOTE_WRITE, 1}, END};

/* Version 29, over a card that has XRC, and no more inline bytes than Intel's. */
static const struct profile_entry OLD_LIBRDMACM[] = {
    ANY_CARD, {MAX_DEPTH, 16}, {MAX_INLINE_BYTES, 101}, {CREATE_QP_ERRNO, ENOMEM},
    {FREES_DEFAULT_PD, 1}, END};
/* clang-format on */

static const struct {
    const char *name;
    const struct profile_entry *entries;
} PROFILES[] = {
    {"none", NONE},
    {"mlx5", MLX5},
    {"bnxt_re", BNXT_RE},
    {"irdma", IRDMA_ROCE},
    {"irdma_iwarp", IRDMA_IWARP},
    {"old_librdmacm", OLD_LIBRDMACM},
};

const struct profile_entry *emb_profile_find(const char *name)
{
    for (size_t i = 0; i < sizeof PROFILES / sizeof *PROFILES; i++)
        if (strcmp(name, PROFILES[i].name) == 0)
            return PROFILES[i].entries;
    return NULL;
}
