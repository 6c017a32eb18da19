"""OpenACC, DO CONCURRENT and OpenMP for the CPU, respelled as OpenMP's target directives."""
