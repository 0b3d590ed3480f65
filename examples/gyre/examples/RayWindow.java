package gyre.examples;

import gyre.examples.support.Example;
import java.awt.AWTError;
import java.awt.BorderLayout;
import java.awt.image.BufferedImage;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import javax.swing.ButtonGroup;
import javax.swing.ImageIcon;
import javax.swing.JFrame;
import javax.swing.JLabel;
import javax.swing.JPanel;
import javax.swing.JRadioButton;
import javax.swing.SwingUtilities;
import javax.swing.WindowConstants;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.common.TornadoDevice;

/** The ray tracer's window: the picture, a choice of who renders it, and the frames a second. */
final class RayWindow {
    private final RayTracer tracer;
    private final TornadoExecutionPlan plan;
    private final BufferedImage image;
    private JFrame frame;
    private JLabel view;
    private JLabel rate;

    /** The device that renders the next frame; null for plain Java. */
    private volatile TornadoDevice chosen;

    RayWindow(RayTracer tracer, TornadoExecutionPlan plan) {
        this.tracer = tracer;
        this.plan = plan;
        image = new BufferedImage(tracer.picture().width(), tracer.picture().height(), BufferedImage.TYPE_INT_RGB);
        chosen = plan.getDevice(0);
    }

    private void open() {
        JPanel bar = new JPanel();
        ButtonGroup choices = new ButtonGroup();
        addChoice(bar, choices, "Plain Java", null);
        Example.devices().forEach(device -> addChoice(bar, choices, Example.nameOf(device), device));
        view = new JLabel(new ImageIcon(image));
        rate = new JLabel("Compiling", JLabel.CENTER);
        rate.setFont(rate.getFont().deriveFont(18f));

        frame = new JFrame("Gyre's ray tracer");
        frame.setDefaultCloseOperation(WindowConstants.DISPOSE_ON_CLOSE);
        frame.add(bar, BorderLayout.NORTH);
        frame.add(view, BorderLayout.CENTER);
        frame.add(rate, BorderLayout.SOUTH);
        frame.pack();
        frame.setVisible(true);
    }

    private void addChoice(JPanel bar, ButtonGroup choices, String name, TornadoDevice device) {
        JRadioButton button = new JRadioButton(name, chosen.equals(device));
        button.addActionListener(event -> chosen = device);
        choices.add(button);
        bar.add(button);
    }

    /** Renders until the window is closed. */
    void animate() {
        try {
            onScreen(this::open);
        } catch (CompletionException | AWTError e) {
            throw Example.refuse("cannot open a window; name a PNG file to draw into instead (" + e.getMessage() + ")");
        }
        try {
            renderFrames();
        } finally {
            onScreen(frame::dispose);
        }
    }

    private void renderFrames() {
        TornadoDevice planned = chosen;
        long start = System.nanoTime();
        long counted = start;
        int frames = 0;
        while (frame.isDisplayable()) {
            tracer.moveTo((System.nanoTime() - start) / 1e9);
            TornadoDevice device = chosen;
            if (device == null) {
                tracer.renderOnTheJvm(tracer.picture());
            } else {
                if (!device.equals(planned)) {
                    plan.withDevice(device);
                    planned = device;
                }
                plan.execute();
            }
            onScreen(() -> {
                tracer.picture().copyTo(image);
                view.repaint();
            });
            frames++;
            double seconds = (System.nanoTime() - counted) / 1e9;
            if (seconds > 0.5) {
                String text = String.format(Locale.ROOT, "%.1f frames a second", frames / seconds);
                onScreen(() -> rate.setText(text));
                counted = System.nanoTime();
                frames = 0;
            }
        }
    }

    private static void onScreen(Runnable work) {
        CompletableFuture.runAsync(work, SwingUtilities::invokeLater).join();
    }
}
