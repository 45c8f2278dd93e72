package picture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"swarmbot/internal/testutil"
)

// webP is a lossless image of 3 × 2 pixels in one colour, for which each code has one symbol.
const webP = "RIFF\x16\x00\x00\x00WEBPVP8L\x0a\x00\x00\x00\x2f\x02\x40\x00\x00\x88\x88\x08\x00\x00"

func TestFit(t *testing.T) {
	t.Parallel()
	var animation, photo bytes.Buffer
	testutil.OK(t, gif.Encode(&animation, image.NewGray(image.Rect(0, 0, 8, 4)), nil))
	noise := image.NewGray(image.Rect(0, 0, 900, 900))
	testutil.Must(rand.NewChaCha8([32]byte{}).Read(noise.Pix))(t)
	testutil.OK(t, png.Encode(&photo, noise))

	for want, data := range map[string]string{
		"image/png 40x30":    testutil.PNG(t, 40, 30),
		"image/png 1568x50":  testutil.PNG(t, 3136, 100),
		"image/png 1x1568":   testutil.PNG(t, 1, 9000),
		"image/png 8x4":      animation.String(),
		"image/png 3x2":      webP,
		"image/jpeg 900x900": photo.String(),
	} {
		fitted := testutil.Must(Fit([]byte(data)))(t)
		size, format, err := image.DecodeConfig(bytes.NewReader(fitted.Data))
		testutil.OK(t, err)
		testutil.Equal(t, fmt.Sprintf("image/%s %dx%d", format, size.Width, size.Height), want)
		testutil.Contains(t, want, fitted.Type)
		testutil.Equal(t, Is([]byte(data)) && len(fitted.Data) <= maxBytes, true)
	}
}

// claiming returns a tiny PNG whose header names another size. Decoding it would fail in other words.
func claiming(t *testing.T, width, height uint32) string {
	data := []byte(testutil.PNG(t, 1, 1))
	binary.BigEndian.PutUint32(data[16:], width)
	binary.BigEndian.PutUint32(data[20:], height)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	return string(data)
}

// progressive returns a valid grey JPEG of 6,000 × 6,000 pixels, in which each scan takes 76 bytes.
func progressive(scans int) string {
	const frame = "\xff\xc2\x00\x0b\x08\x17\x70\x17\x70\x01\x01\x11\x00"
	codes := "\xff\xc4\x00\x14\x10\x01" + strings.Repeat("\x00", 15) + "\xe0" // one, which skips 16,384 blocks
	scan := "\xff\xda\x00\x08\x01\x01\x00\x01\x3f\x00" + strings.Repeat("\x00", 66)
	return "\xff\xd8" + frame + codes + strings.Repeat(scan, scans) + "\xff\xd9"
}

func TestWhatIsTooLargeIsRefusedBeforeDecoding(t *testing.T) {
	for want, data := range map[string]string{
		"has 10000 × 10000 pixels": claiming(t, 10_000, 10_000),
		"has 1 × 30000000 pixels":  claiming(t, 1, 30_000_000),
		"larger than 10 MB":        testutil.PNG(t, 1, 1) + strings.Repeat(" ", MaxInput),
		"has 72 scans":             progressive(72),
		"cannot be read":           claiming(t, 50, 50),
	} {
		testutil.Capped(t, want, func() {
			_, err := Fit([]byte(data))
			testutil.Contains(t, fmt.Sprint(err), want)
		})
	}
	_, _, err := Check([]byte(progressive(20)))
	testutil.OK(t, err)
}
