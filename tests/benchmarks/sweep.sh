# shellcheck shell=bash
# A part of suite: every element and mode, on scenes of depthtestsrc in several sizes.

# sweep NAME MEMORY PICTURE_WIDTH HEIGHT CLOUD_WIDTH HEIGHT GRID_SIDE
sweep() {
  local name=$1 replay="replay memory=$2" width=$3 height=$4 end='! finish' pads='' mode camera rig color
  local scene='depthtestsrc num-buffers=2 noise=4 ! video/x-raw'
  local depth="$replay from=\"$scene,width=$3,height=$4\""
  local points="$scene,width=$5,height=$6 ! cudadeproject organized=false"
  local cloud="$replay from=\"$points\"" box=range=-3.2,-3.2,-0.1,3.2,3.2,3.1
  local sky="depthtestsrc output=picture scene=sky targets=8 target-radius=0.05 noise=1 num-buffers=8"
  local fusion="cudamotionvoxel name=m range=-1.25,-1.25,0,1.25,1.25,2.5 voxel-size=$((2500000 / $7))e-6"
  local grid="$replay skip=6 from=\"$fusion detect=difference"
  [[ $2 == resident ]] || end+=' host=true'
  color="$replay from=\"$(picture "$3" "$4")\""
  rig=$(rgbd "$width" "$height" "$width" "$height")
  for camera in 0 1 2; do
    grid+=" $sky camera=$camera ! m.sink_$camera"
    pads+=" $replay from=\"$sky camera=$camera ! video/x-raw,width=$width,height=$height\" ! m.sink_$camera"
  done
  grid+=' m."'

  row "$name: depthtestsrc" "depthtestsrc noise=4 ! video/x-raw(ANY),width=$width,height=$height $end"
  row "$name: deproject" "$depth ! cudadeproject $end"
  row "$name: deproject, compact" "$depth ! cudadeproject organized=false $end"
  row "$name: depth filter, all steps" \
    "$depth ! cudadepthfilter flying-pixels=true speckle-size=100 spatial=true temporal=true holes=farthest $end"
  for mode in color depth; do
    row "$name: align to $mode" "cudaalign name=a to=$mode $rig $end $depth ! a.depth $color ! a.color"
  done
  row "$name: colorize" "cudacolorize name=c $rig $end $color ! c.color
    $replay from=\"$scene,width=$width,height=$height ! cudadeproject $rig\" ! c.points"

  row "$name: crop" "$cloud ! cudapointfilter range=-2,-2,0,2,2,2 $end"
  row "$name: outliers" "$cloud ! cudapointfilter mean-k=20 $end"
  row "$name: merge" "cudapointmerge name=m $end $cloud ! m. $cloud ! m."
  for mode in centroid first hard ptv3; do
    row "$name: $mode" "$cloud ! cudavoxelize mode=$mode voxel-size=0.04 $box $end"
  done
  for mode in pillars pillar-points; do
    row "$name: $mode" "$cloud ! cudavoxelize mode=$mode voxel-size=0.04,0.04,3.2 $box $end"
  done
  for mode in neighbors normals fpfh; do
    row "$name: $mode" "$cloud ! cudapointfeatures features=$mode k=16 $end"
  done
  row "$name: nearest" "cudanearest name=n $end $cloud ! n.points ${points/=2/=1 seed=1} ! n.reference"
  row "$name: render points" "$cloud ! cudarender3d $end"

  row "$name: motion detect" "$replay from=\"$sky ! video/x-raw,width=$width,height=$height\" ! cudamotiondetect ! finish host=true"
  for mode in consensus sum; do
    row "$name: $mode" "$fusion mode=$mode $end $pads"
  done
  row "$name: blur" "$grid ! cudagridblur $end"
  row "$name: peaks" "$grid ! cudagridpeaks $end"
  row "$name: stats" "$grid ! cudagridstats $end"
  row "$name: render grid" "$grid ! cudarender3d $end"
}

sweep small resident 320 240 82 61 40
sweep usual resident 1280 720 640 400 128
sweep odd resident 1279 719 641 399 127
sweep large resident 4048 2277 2024 1265 276
sweep host host 1280 720 640 400 128
