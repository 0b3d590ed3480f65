// Kernels in the shapes that scalac emits: module singletons, pattern matches, tuples, boxed captures, tail calls.
import gyre.kernels.{Call, Checklist, JvmGrid}
import scala.annotation.tailrec
import uk.ac.manchester.tornado.api.KernelContext
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task3

object ScalaKernels:
  sealed trait Figure
  final case class Disc(radius: Int) extends Figure
  final case class Plate(width: Int, height: Int) extends Figure
  case object Dot extends Figure

  private val primes = Array(2, 3, 5, 7, 11, 13, 17, 19)

  @tailrec private def gcd(a: Int, b: Int): Int = if b == 0 then a else gcd(b, a % b)

  private def twice(value: Int)(step: Int => Int): Int = step(step(value))

  private def reverseInGroups(context: KernelContext, input: Array[Float], output: Array[Float]): Unit =
    val tile = context.allocateFloatLocalArray(64)
    tile(context.localIdx) = input(context.globalIdx)
    context.localBarrier()
    output(context.globalIdx) = math.max(tile(context.localGroupSizeX - 1 - context.localIdx), 1f)

  def main(args: Array[String]): Unit =
    val checks = Checklist()
    checks.body("while", (x, y) =>
      var sum = 0
      var k = 0
      while k < x && (sum < 200 || y % 2 == 0) do
        sum += (if k > y then k else -k)
        k += 1
      sum)
    checks.body("for", (x, y) =>
      var sum = 0
      for k <- 0 until x do sum = sum * 3 + k * y
      sum)
    checks.body("patterns", (x, y) =>
      val figure: Figure = if x < 0 then Dot else if x < 20 then Disc(y) else Plate(x, y)
      figure match
        case Disc(radius) if radius > 3 => radius * radius
        case Plate(width, 7) => width
        case Plate(width, height) => width * height
        case _ => -1)
    checks.body("tuples and options", (x, y) =>
      val (low, high) = if x < y then (x, y) else (y, x)
      val gap = if low > 0 then Some(high - low) else None
      gap.map(_ * 2).getOrElse(high))
    checks.body("closures, tail calls, tables", (x, y) => twice(x)(_ * y + primes(y & 7)) + gcd(x, y).abs + (x max y))
    checks.body("arrays", (x, y) =>
      val counts = new Array[Int](8)
      counts(x & 7) += y
      counts(y & 7) + counts(3))
    checks.body("division by zero", (x, y) => x / y)
    val kernel: Task3[KernelContext, Array[Float], Array[Float]] = reverseInGroups(_, _, _)
    checks.task("barriers", data =>
      Call.call(kernel, KernelContext(), data.floats(111), data.floats(111)).on(JvmGrid.grid(3, 37)))
    checks.finish()
