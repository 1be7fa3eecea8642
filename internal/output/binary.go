package output

import (
	"bufio"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/schema"
)

// parquetBufferBytes is how much is gathered before it is encoded, so that pages are full.
const parquetBufferBytes = 16 << 20

func (p Printer) writeParquet(s *schema.Schema, rows batches) error {
	encoder, err := datafile.NewEncoder(s, map[string]string{
		"write.parquet.compression-codec": "zstd",
		"write.target-file-size-bytes":    strconv.FormatInt(math.MaxInt64/2, 10), // there is only one file
	}, datafile.KeepNames())
	if err != nil {
		return err
	}
	w, buffer := encoder.NewWriter(p.Out), encoder.NewBuffer()
	for batch, err := range rows {
		if err == nil {
			err = encoder.Scatter(batch, []datafile.Share{{To: buffer}})
		}
		if err == nil && buffer.Size() >= parquetBufferBytes {
			err = w.Write(buffer, buffer.Rows())
			buffer.Release()
		}
		if err != nil {
			return err
		}
	}
	defer buffer.Release()
	if err := w.Write(buffer, 0); err != nil {
		return err
	}
	_, err = w.Close()
	return err
}

// writeArrow writes Arrow's IPC stream format.
func (p Printer) writeArrow(s *schema.Schema, rows batches) error {
	out := bufio.NewWriter(p.Out)
	w := ipc.NewWriter(out, ipc.WithSchema(schema.ToArrow(s)))
	for batch, err := range rows {
		if err == nil {
			err = w.Write(batch)
		}
		if err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	return out.Flush()
}
