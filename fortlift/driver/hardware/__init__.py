"""Building for a real NPU with AMD's tools: finding them and the chip, driving them, and checking what they make."""
