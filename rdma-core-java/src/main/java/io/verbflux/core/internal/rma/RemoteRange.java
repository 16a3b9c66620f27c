package io.verbflux.core.internal.rma;

import io.verbflux.core.Access;
import io.verbflux.core.RemoteRegion;

/**
 * The one implementation of {@link RemoteRegion}. The address is unsigned. Keys recur, so a grant that can be revoked
 * gracefully also has one of the {@link GrantIds}.
 */
public record RemoteRange(long address, int rkey, long size, int rights, long grantId) implements RemoteRegion {
    public RemoteRange {
        if (size < 0 || Long.compareUnsigned(address + size, address) < 0) {
            throw new IllegalArgumentException("a remote region cannot have " + size + " bytes at address 0x"
                    + Long.toHexString(address) + ": its size must be 0 or more, and it must end below 2^64.");
        }
    }

    public static RemoteRange withAllRights(long address, int rkey, long size) {
        return new RemoteRange(address, rkey, size, Rights.ALL, GrantIds.NONE);
    }

    public static RemoteRange of(RemoteRegion region) {
        if (region instanceof RemoteRange range) {
            return range;
        }
        throw new IllegalArgumentException(region.getClass().getName()
                + " is not a remote region of verbflux. Use Grant.remote(), RemoteRegion.codec() or RemoteRegion.of.");
    }

    /** Returns this, if it has the right. */
    public RemoteRange require(Access access) {
        if ((rights & Rights.of(access)) == 0) {
            throw new IllegalArgumentException("this needs the right " + access + ", which the grant of " + this
                    + " lacks. Have the peer grant Access." + access + ".");
        }
        return this;
    }

    @Override
    public RemoteRange slice(long offset, long length) {
        Ranges.check("a slice", offset, length, size);
        return new RemoteRange(address + offset, rkey, length, rights, grantId);
    }

    boolean isOfSameGrant(RemoteRange other) {
        return rkey == other.rkey && rights == other.rights && grantId == other.grantId;
    }

    /** Leaves the key out, because this ends up in logs. */
    @Override
    public String toString() {
        return size + " remote bytes at 0x" + Long.toHexString(address) + " " + Rights.toList(rights);
    }
}
