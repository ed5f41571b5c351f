#pragma kernhone launch spmv_ell<<<32, 64>>>(rows, width, columns, values, x, y)
