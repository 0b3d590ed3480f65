# Ruby, on JRuby.
java_import "uk.ac.manchester.tornado.api.types.arrays.DoubleArray"
java_import "uk.ac.manchester.tornado.api.TornadoExecutionPlan"

x = DoubleArray.from_array([3, 5, 8].to_java(:double))
y = DoubleArray.from_array([4, 12, 15].to_java(:double))
lengths = DoubleArray.new(3)

plan = TornadoExecutionPlan.new(Java::Tasks.lengths(x, y, lengths).snapshot)
plan.execute
plan.close
puts "lengths: #{lengths.to_heap_array.map { |length| format('%g', length) }.join(' ')}"
