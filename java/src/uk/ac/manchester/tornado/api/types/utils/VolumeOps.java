package uk.ac.manchester.tornado.api.types.utils;

import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.vectors.Float3;
import uk.ac.manchester.tornado.api.types.volumes.VolumeShort2;

/**
 * Sampling of a signed distance field, which is the first component of each voxel. Points are in the units of
 * {@code dimensions}, the volume's size in the world. Beyond the volume, its outermost voxels repeat.
 */
public class VolumeOps {
    /** A distance of 1 is stored as this. */
    private static final float FULL_SCALE = 32766;

    /** Exists for compatibility: the class has no instance members. */
    public VolumeOps() { }

    /** Returns the distance at a point, interpolated from the eight voxels around it. */
    public static float interp(VolumeShort2 volume, Float3 dimensions, Float3 point) {
        return sample(volume, inVoxels(volume, dimensions, point), 0, 0, 0) * (1 / FULL_SCALE);
    }

    /** Returns the central differences at a point, each multiplied by a voxel's size along its axis. */
    public static Float3 grad(VolumeShort2 volume, Float3 dimensions, Float3 point) {
        Float3 at = inVoxels(volume, dimensions, point);
        Float3 differences = new Float3(
                sample(volume, at, 1, 0, 0) - sample(volume, at, -1, 0, 0),
                sample(volume, at, 0, 1, 0) - sample(volume, at, 0, -1, 0),
                sample(volume, at, 0, 0, 1) - sample(volume, at, 0, 0, -1));
        return Float3.mult(Float3.mult(differences, Float3.div(dimensions, voxels(volume))), 0.5f / FULL_SCALE);
    }

    /** Returns the distance stored in a voxel, unscaled. */
    public static float vs(VolumeShort2 volume, int x, int y, int z) {
        return volume.get(x, y, z).getX();
    }

    /** The same as {@link #vs}. */
    public static float vs1(int x, int y, int z, VolumeShort2 volume) {
        return vs(volume, x, y, z);
    }

    private static Float3 voxels(VolumeShort2 volume) {
        return new Float3(volume.X(), volume.Y(), volume.Z());
    }

    /** Converts to coordinates in which the centres of voxels are whole numbers. */
    private static Float3 inVoxels(VolumeShort2 volume, Float3 dimensions, Float3 point) {
        return Float3.sub(Float3.div(Float3.mult(point, voxels(volume)), dimensions), 0.5f);
    }

    /** Interpolates at a position that is moved by whole voxels. */
    private static float sample(VolumeShort2 volume, Float3 at, int dx, int dy, int dz) {
        Float3 corner = Float3.floor(at);
        Float3 weight = Float3.sub(at, corner);
        int x = (int) corner.getX() + dx;
        int y = (int) corner.getY() + dy;
        int z = (int) corner.getZ() + dz;
        return mix(inSlice(volume, x, y, z, weight), inSlice(volume, x, y, z + 1, weight), weight.getZ());
    }

    private static float inSlice(VolumeShort2 volume, int x, int y, int z, Float3 weight) {
        float near = mix(nearest(volume, x, y, z), nearest(volume, x + 1, y, z), weight.getX());
        float far = mix(nearest(volume, x, y + 1, z), nearest(volume, x + 1, y + 1, z), weight.getX());
        return mix(near, far, weight.getY());
    }

    private static float nearest(VolumeShort2 volume, int x, int y, int z) {
        return vs(volume, TornadoMath.clamp(x, 0, volume.X() - 1), TornadoMath.clamp(y, 0, volume.Y() - 1),
                TornadoMath.clamp(z, 0, volume.Z() - 1));
    }

    private static float mix(float from, float to, float weight) {
        return from * (1 - weight) + to * weight;
    }
}
