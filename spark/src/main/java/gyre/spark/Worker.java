package gyre.spark;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.InternalRow;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/**
 * The buffers and plans of one job on one device, which an executor's tasks borrow in turn.
 *
 * <p>Kernels loop over whole arrays, so a short batch cannot use part of a full one's. It is cut into powers of two
 * instead: few sizes, which are all reused, and which add up to less than two full batches.
 */
final class Worker {
    /** The longest idle first. A new worker replaces that one, so there are never more than tasks have run at once. */
    private static final Deque<Worker> IDLE = new ArrayDeque<>();

    private record Piece(Batch batch, TornadoExecutionPlan plan) { }

    private final Job job;
    private final TornadoDevice device;
    private final Map<Integer, Piece> pieces = new HashMap<>();

    private Worker(Job job, TornadoDevice device) {
        this.job = job;
        this.device = device;
    }

    static void borrow(Job job, TornadoDevice device, Consumer<Worker> use) {
        Worker worker = take(job, device);
        try {
            use.accept(worker);
        } catch (RuntimeException | Error e) {
            worker.close();
            throw e;
        }
        synchronized (IDLE) {
            IDLE.add(worker);
        }
    }

    private static Worker take(Job job, TornadoDevice device) {
        Worker replaced;
        synchronized (IDLE) {
            for (Worker idle : IDLE) {
                if (idle.job.id().equals(job.id()) && idle.device.equals(device)) {
                    IDLE.remove(idle);
                    return idle;
                }
            }
            replaced = IDLE.poll();
        }
        if (replaced != null) {
            replaced.close();
        }
        return new Worker(job, device);
    }

    /** Fills in the rows' outputs, and shows each piece to {@code afterwards}. */
    void run(List<InternalRow> rows, Consumer<Batch> afterwards) {
        for (int done = 0; done < rows.size();) {
            int left = rows.size() - done;
            int size = left == job.batchRows() ? left : Integer.highestOneBit(left);
            Piece piece = pieces.computeIfAbsent(size, this::makePiece);
            List<InternalRow> part = rows.subList(done, done + size);
            piece.batch.load(part);
            piece.plan.execute();
            piece.batch.store(part);
            afterwards.accept(piece.batch);
            done += size;
        }
    }

    private Piece makePiece(int size) {
        Batch batch = new Batch(job, size);
        return new Piece(batch, new TornadoExecutionPlan(batch.graph().snapshot()).withDevice(device));
    }

    private void close() {
        try {
            for (Piece piece : pieces.values()) {
                piece.plan.close();
            }
        } catch (TornadoExecutionPlanException e) {
            throw new IllegalStateException(e);
        }
    }
}
