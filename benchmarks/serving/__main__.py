from benchmarks.serving import latency, throughput

throughput.main()
print()
latency.main()
