package s3

import (
	"io"
	"os"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// uploadMemory is what all of a process's uploads hold at most, however many
	// files are open. The rest waits on disk.
	uploadMemory = 64 << 20
	blockSize    = 64 << 10
)

type block [blockSize]byte

var (
	blocksInUse = semaphore.NewWeighted(uploadMemory / blockSize)
	freeBlocks  = sync.Pool{New: func() any { return new(block) }}
)

// A part keeps the body of a request until it is known to have arrived.
type part struct {
	stagingDir string
	size       int64

	// net/http may go on reading a body after its request has failed.
	mu       sync.Mutex
	blocks   []*block
	overflow *os.File // what follows the blocks
}

func (p *part) inBlocks() int64 { return int64(len(p.blocks)) * blockSize }

func (p *part) write(data []byte) error {
	for len(data) > 0 && p.overflow == nil {
		if p.size == p.inBlocks() {
			if err := p.grow(); err != nil {
				return err
			}
			continue
		}
		n := copy(p.blocks[len(p.blocks)-1][p.size%blockSize:], data)
		data, p.size = data[n:], p.size+int64(n)
	}
	if len(data) == 0 {
		return nil
	}
	n, err := p.overflow.Write(data)
	p.size += int64(n)
	return err
}

func (p *part) grow() (err error) {
	if blocksInUse.TryAcquire(1) {
		p.blocks = append(p.blocks, freeBlocks.Get().(*block))
	} else if p.overflow, err = os.CreateTemp(p.stagingDir, "lakekit-upload-"); err == nil {
		_ = os.Remove(p.overflow.Name()) // so that a crash leaves nothing; Windows refuses
	}
	return err
}

func (p *part) ReadAt(data []byte, offset int64) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for n < len(data) && offset < p.inBlocks() {
		copied := copy(data[n:], p.blocks[offset/blockSize][offset%blockSize:])
		n, offset = n+copied, offset+int64(copied)
	}
	if n == len(data) {
		return n, nil
	}
	more, err := p.overflow.ReadAt(data[n:], offset-p.inBlocks())
	return n + more, err
}

func (p *part) body() io.ReadSeeker { return io.NewSectionReader(p, 0, p.size) }

func (p *part) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.blocks {
		freeBlocks.Put(b)
	}
	blocksInUse.Release(int64(len(p.blocks)))
	if p.overflow != nil {
		_ = p.overflow.Close()
		_ = os.Remove(p.overflow.Name())
	}
	p.blocks, p.overflow = nil, nil
}
