#pragma kernhone launch triad<<<16, 256>>>(n, scale, b, c, a)
