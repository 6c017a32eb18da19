// A first design for saxpy: one core, fed straight from the shim, 1024 elements at a time.
module {
  aie.device(npu1_1col) {
    %shim = aie.tile(0, 0)
    %pe = aie.tile(0, 2)
    aie.objectfifo @x(%shim, {%pe}, 2 : i32) : !aie.objectfifo<memref<1024xf32>>
    aie.objectfifo @y(%shim, {%pe}, 2 : i32) : !aie.objectfifo<memref<1024xf32>>
    aie.objectfifo @z(%pe, {%shim}, 2 : i32) : !aie.objectfifo<memref<1024xf32>>
    func.func private @saxpy(memref<1024xf32>, memref<1024xf32>, memref<1024xf32>) attributes {link_with = "saxpy.o"}
    aie.core(%pe) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %forever = arith.constant 4294967295 : index
      scf.for %trip = %zero to %forever step %one {
        %x = aie.objectfifo.acquire @x(Consume, 1) : memref<1024xf32>
        %y = aie.objectfifo.acquire @y(Consume, 1) : memref<1024xf32>
        %z = aie.objectfifo.acquire @z(Produce, 1) : memref<1024xf32>
        func.call @saxpy(%x, %y, %z) : (memref<1024xf32>, memref<1024xf32>, memref<1024xf32>) -> ()
        aie.objectfifo.release @x(Consume, 1)
        aie.objectfifo.release @y(Consume, 1)
        aie.objectfifo.release @z(Produce, 1)
      }
      aie.end
    }
    aie.runtime_sequence(%x : memref<262144xf32>, %y : memref<262144xf32>, %y_out : memref<262144xf32>) {
      aiex.npu.dma_memcpy_nd(%y_out[0, 0, 0, 0][1, 1, 1, 262144][0, 0, 0, 1]) {id = 0 : i64, issue_token = true, metadata = @z} : memref<262144xf32>
      aiex.npu.dma_memcpy_nd(%x[0, 0, 0, 0][1, 1, 1, 262144][0, 0, 0, 1]) {id = 1 : i64, metadata = @x} : memref<262144xf32>
      aiex.npu.dma_memcpy_nd(%y[0, 0, 0, 0][1, 1, 1, 262144][0, 0, 0, 1]) {id = 2 : i64, metadata = @y} : memref<262144xf32>
      aiex.npu.dma_wait {symbol = @z}
    }
  }
}
